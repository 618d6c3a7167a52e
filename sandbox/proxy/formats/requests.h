// Whether a request reads or writes, and which credential it gets.

#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/remote_actions.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/proxy/formats/http.h"

namespace cordon::proxy {

/// A request's target, as a server would read it.
struct Target {
  /// Decoded, and without repeated slashes.
  std::string path;
  std::string query;
};

/// Refuses a path that a server might resolve to another, which would get round a rule.
Result<Target> parse_target(std::string_view target);

/// What a request does, from its head and the start of its body.
struct Purpose {
  enum class Kind {
    read,
    /// It reads, if `repository` has been seen to be one. Otherwise it may be any POST to a file of that
    /// name.
    fetch,
    /// Its body says which refs of `repository` it changes.
    push,
    write,
  };

  Kind kind = Kind::write;
  /// A header may have overridden that of the request line.
  std::string method;
  std::string path;
  /// Set for the requests of Git and Git LFS: the path above theirs.
  std::optional<std::string> repository;
  /// See policy::RemoteAction.
  std::vector<std::string> operations;
  /// To send in place of the body, so that the server cannot read it another way.
  std::optional<std::string> rewritten_body;
};

/// `body` is nothing where it is too long to look at whole.
Purpose purpose_of(const Head& head, const Target& target, std::optional<std::string_view> body);

/// What must be granted for a write.
std::vector<policy::RemoteAction> actions_of(const Purpose& purpose, const std::string& server,
                                             std::optional<std::string_view> body);

bool matches_any(std::span<const RequestRule> rules, const Purpose& purpose);

/// The fields that a GraphQL document's mutations and subscriptions call, so none for one that only has
/// queries. Nothing where that is unclear.
std::optional<std::vector<std::string>> find_mutations(std::string_view document);

}  // namespace cordon::proxy
