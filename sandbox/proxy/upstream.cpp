#include "sandbox/proxy/upstream.h"

#include "base/crypto.h"
#include "base/text.h"
#include "policy/hosts.h"
#include "sandbox/proxy/proxy_choice.h"

namespace cordon::proxy {
namespace {

std::optional<Upstream> parse_upstream(std::string_view url) {
  if (const size_t scheme = url.find("://"); scheme != std::string_view::npos) {
    if (!equals_ignoring_case(url.substr(0, scheme), "http")) return std::nullopt;
    url.remove_prefix(scheme + 3);
  }
  std::string headers;
  if (const size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = url.substr(0, at);
    headers = fmt::format("Proxy-Authorization: Basic {}\r\n",
                          to_base64(percent_decode(user) + (user.contains(':') ? "" : ":")));
    url.remove_prefix(at + 1);
  }
  auto address = policy::parse_destination(url.substr(0, url.find('/')), 80);
  if (!address) return std::nullopt;
  return Upstream{std::move(*address), std::move(headers)};
}

}  // namespace

Result<std::optional<Upstream>> upstream_for(const Variables& daemon, const policy::Destination& destination,
                                             bool is_tunnel) {
  const auto chosen = choose_proxy(daemon, destination, is_tunnel);
  if (!chosen) return std::nullopt;
  auto upstream = parse_upstream(chosen->url);
  if (!upstream) {
    return fail(Code::invalid_argument,
                "Cordon's own {} is not of the form http://[USER:PASSWORD@]HOST:PORT, the one kind of proxy "
                "that it can chain to.",
                chosen->name);
  }
  return upstream;
}

}  // namespace cordon::proxy
