// Reads what a client says about itself: its capabilities and its roots.

#pragma once

#include <optional>
#include <string>

#include <boost/json/value.hpp>

namespace cordon::protocol {

/// What a client can be asked, and what it can take.
struct ClientAbilities {
  /// `elicitation/create` in form mode. Never where the transport cannot tell who is answering.
  bool elicitation = false;
  bool roots = false;
  /// Results must have no `structuredContent`. Codex drops an image that comes with it, and cuts both forms
  /// to one limit.
  bool takes_only_content = false;
  /// What it calls itself, cut short. Empty where the request does not say.
  std::string name;
};

/// Reads ClientCapabilities. Whatever is malformed counts as not declared.
ClientAbilities abilities_of(const boost::json::value& capabilities);

/// Adds what follows from the client's Implementation, which may be null.
void add_client_info(const boost::json::value* client_info, ClientAbilities& abilities);

/// The path in a `roots/list` result that has exactly one `file:` root of this machine.
std::optional<std::string> single_file_root(const boost::json::object& result);

}  // namespace cordon::protocol
