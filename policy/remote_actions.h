// What a command may do elsewhere with the user's logins, and how far an answer about that reaches.

#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cordon::policy {

/// One thing that takes `remote_write`. A request or a push may do several.
struct RemoteAction {
  /// Stored as numbers.
  enum class Kind : uint8_t { request, ssh_login, push, force, remove, push_option };

  Kind kind = Kind::request;
  /// The server of a request, or the remote of all else.
  std::string place;
  /// The path of a request, a ref, or an option.
  std::string item;
  std::string method;
  /// A field of a GraphQL mutation, or `lfs_upload`. Mostly empty.
  std::string operation;
  /// The digest of a request's body if that is short, or a ref's "OLD..NEW".
  std::string change;
  /// Also where Cordon could not find out.
  bool is_default_branch = false;
  /// For `force`: Cordon lacks the commits, so it may be a plain push after all.
  bool is_unproven = false;
  /// Only in a grant: `item` is a glob.
  bool is_pattern = false;
};

inline constexpr std::string_view branch_prefix = "refs/heads/";

/// The many requests of one upload to Git LFS count as one.
inline constexpr std::string_view lfs_upload = "upload to Git LFS";
/// A GraphQL request that Cordon cannot read. No answer about it lasts.
inline constexpr std::string_view unclear_operation = "unclear";

/// Only `*` is special, and stands for any text.
bool matches_pattern(std::string_view pattern, std::string_view text);

/// Such as "force-push the branch main, which is the default, to git@example.com:app".
std::string describe(const RemoteAction& action);

/// What an answer covers once it lasts. A plain push to `fix/a` becomes one to `fix/*`, and all else stays as
/// narrow as it is. The person's `pattern` takes the place of a branch or a path.
RemoteAction lasting_form(RemoteAction action, const std::optional<std::string>& pattern = std::nullopt);

/// Whether a grant that lasts covers the action. A pattern never covers the default branch.
bool covers(const RemoteAction& granted, const RemoteAction& action);

/// Whether one yes holds for the rest of the command, since tools do this many times for one job.
bool comes_in_series(const RemoteAction& action);

}  // namespace cordon::policy
