// Checking --allow-host, --publish and --forward.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "settings/settings.h"

namespace cordon::network {

struct PortPair {
  uint16_t host = 0;
  uint16_t cell = 0;

  bool operator==(const PortPair&) const = default;
};

/// Reads PORT or HOST_PORT:SANDBOX_PORT. `reader` is the flag or subcommand, for the `invalid_argument`.
Result<PortPair> parse_port_pair(std::string_view reader, std::string_view text);

/// The operator's network settings, checked.
struct Options {
  std::vector<std::string> hosts;
  std::vector<PortPair> publish;
  std::vector<PortPair> forward;
  /// Refused even over stdio, since another daemon may serve there. 0 if the kernel chooses it.
  uint16_t cordon_port = 0;
};

/// Fails with `invalid_argument`.
Result<Options> read_options(const settings::Settings& settings);

}  // namespace cordon::network
