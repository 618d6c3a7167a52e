#include "commands/layers/network/options.h"

#include <algorithm>

#include "base/text.h"
#include "policy/egress.h"

namespace cordon::network {
namespace {

/// `taken` holds the pairs of both flags. A port in two of them would clash, or relay in a circle.
Result<std::vector<PortPair>> read_pairs(std::string_view flag, const std::vector<std::string>& texts,
                                         std::vector<PortPair>& taken) {
  std::vector<PortPair> pairs;
  for (const std::string& text : texts) {
    const PortPair pair = TRY(parse_port_pair(flag, text));
    if (std::ranges::count(pairs, pair) > 0) continue;
    const auto clashes = [&](const PortPair& other) {
      return other.host == pair.host || other.cell == pair.cell;
    };
    if (std::ranges::any_of(taken, clashes))
      return fail(Code::invalid_argument, "{} {} uses a port that is already published or forwarded.", flag,
                  text);
    pairs.push_back(pair);
    taken.push_back(pair);
  }
  return pairs;
}

}  // namespace

Result<PortPair> parse_port_pair(std::string_view reader, std::string_view text) {
  const auto parts = split(text, ':');
  const auto port = [&](size_t at) { return parse_integer<uint16_t>(parts[at]).value_or(0); };
  const PortPair pair = parts.size() <= 2 ? PortPair{port(0), port(parts.size() - 1)} : PortPair{};
  if (pair.host != 0 && pair.cell != 0) return pair;
  return fail(Code::invalid_argument,
              "{} takes PORT or HOST_PORT:SANDBOX_PORT, from 1 to 65535, and not \"{}\".", reader,
              excerpt(text));
}

Result<Options> read_options(const settings::Settings& settings) {
  Options options{.cordon_port = settings.port};
  for (const std::string& text : settings.allow_hosts) {
    auto pattern = text == policy::every_public_host ? text : policy::parse_host_pattern(text);
    if (!pattern) {
      return fail(Code::invalid_argument,
                  "--allow-host takes a name, an address, *.domain or *, without a scheme, port or path, and "
                  "not \"{}\". Write a name that is not ASCII in its xn-- form.",
                  excerpt(text));
    }
    options.hosts.push_back(std::move(*pattern));
  }
  std::vector<PortPair> taken;
  options.publish = TRY(read_pairs("--publish", settings.publish, taken));
  options.forward = TRY(read_pairs("--forward", settings.forward, taken));
  if (std::ranges::count(taken, settings.port, &PortPair::host) > 0) {
    return fail(Code::invalid_argument,
                "Port {} is Cordon's own, so it cannot be published or forwarded. Move Cordon with --port.",
                settings.port);
  }
  return options;
}

}  // namespace cordon::network
