#include "sandbox/proxy/upstream.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/text.h"
#include "policy/addresses.h"
#include "policy/hosts.h"

namespace cordon::proxy {
namespace {

std::string_view either_case(const Variables& variables, std::string_view name) {
  for (const std::string& spelling : {std::string(name), to_upper(name)}) {
    const auto found = variables.find(spelling);
    if (found != variables.end() && !trim(found->second).empty()) return trim(found->second);
  }
  return {};
}

/// An entry of NO_PROXY: "*", a range, or an address or a domain with an optional port.
bool exempts(std::string_view entry, const policy::Destination& destination) {
  if (entry == "*") return true;
  const auto address = policy::parse_address(destination.host);
  if (entry.contains('/')) return address && policy::is_in_range(*address, entry);
  if (const auto bare = policy::parse_address(entry)) return address == bare;
  entry.remove_prefix(std::min(entry.find_first_not_of("*."), entry.size()));
  const auto named = policy::parse_destination(entry, destination.port);
  return named && named->port == destination.port &&
         (destination.host == named->host || destination.host.ends_with("." + named->host));
}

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
  std::string_view name = is_tunnel ? "https_proxy" : "http_proxy";
  if (either_case(daemon, name).empty()) name = "all_proxy";
  const std::string_view url = either_case(daemon, name);
  if (url.empty()) return std::nullopt;
  for (const std::string_view part : split(either_case(daemon, "no_proxy"), ',')) {
    for (const std::string_view entry : split(part, ' ')) {
      if (exempts(entry, destination)) return std::nullopt;
    }
  }
  auto upstream = parse_upstream(url);
  if (!upstream) {
    return fail(Code::invalid_argument,
                "Cordon's own {} is not of the form http://[USER:PASSWORD@]HOST:PORT, the one kind of proxy "
                "that it can chain to.",
                name);
  }
  return upstream;
}

}  // namespace cordon::proxy
