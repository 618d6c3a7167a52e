// Reads what a client says about itself: its capabilities and its roots.

#pragma once

#include <optional>
#include <string>

#include <boost/json/value.hpp>

namespace cordon::protocol {

/// What a client can be asked.
struct ClientAbilities {
  /// `elicitation/create` in form mode. Never where the transport cannot tell who is answering.
  bool elicitation = false;
  bool roots = false;
};

/// Reads ClientCapabilities. Whatever is malformed counts as not declared.
ClientAbilities abilities_of(const boost::json::value& capabilities);

/// The path in a `roots/list` result that has exactly one `file:` root of this machine.
std::optional<std::string> single_file_root(const boost::json::object& result);

}  // namespace cordon::protocol
