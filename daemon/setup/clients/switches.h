// The table of switches: the settings that turn each client's own tools off and approve Cordon's.
// `./dev clients` checks them against the real clients.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/json/value.hpp>

#include "setup/clients/clients.h"

namespace cordon::setup {

struct Switch {
  enum class Kind {
    /// The keys lead to this value.
    value,
    /// They lead to a list with this item.
    item,
    /// They lead to this list of the only tools that are on, to which the user may add MCP servers' tools.
    allowlist,
    /// They lead to no word that stands for a rule about every tool. One that is there becomes {"*": WORD}.
    rules,
  };

  std::vector<std::string> keys;
  Kind kind = Kind::value;
  boost::json::value value;
  /// What it turns off, in words for the user. Empty if it only serves to approve Cordon.
  std::string tool;

  /// `current` is what the keys lead to.
  bool holds(const std::optional<boost::json::value>& current) const;
  /// What a switch that is no item makes of `current`.
  boost::json::value applied_to(const std::optional<boost::json::value>& current) const;
};

/// They go in the client's `settings`.
std::vector<Switch> switches_of(const Client& client, bool is_for_user);

}  // namespace cordon::setup
