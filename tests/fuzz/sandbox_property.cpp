#include <string>

#include "commands/cell/broker.h"
#include "property.h"
#include "sandbox/channel.h"
#include "sandbox/messages.h"
#include "sandbox/proxy/messages.h"
#include "targets.h"

namespace cordon::fuzz {
namespace {

template <class... Messages>
void check_messages(std::string_view bytes) {
  const auto check = [&]<class Message>(Message message) {
    std::string_view rest = bytes;
    if (!sandbox::decode_from(rest, message)) return;
    const std::string encoded = sandbox::encode(message);
    require_same(encoded, bytes.substr(0, bytes.size() - rest.size()), "a message has one encoding");
    require(sandbox::decode<Message>(bytes).has_value() == rest.empty(), "bytes after a message are refused");
    require(!sandbox::decode<Message>(encoded.substr(0, encoded.size() - 1)),
            "a message cut short is refused");
  };
  (check(Messages{}), ...);
}

}  // namespace

/// The input is a message of the helper, the broker or the proxy.
void check_sandbox(std::string_view input) {
  using namespace sandbox;
  check_messages<CellPlan, Errand, Enclosure, Execution, Readiness, Order, Report, Mount, Error>(input);
  check_messages<cell::BrokerRequest, cell::StartedCell, proxy::Order, proxy::Question>(input);
}

}  // namespace cordon::fuzz
