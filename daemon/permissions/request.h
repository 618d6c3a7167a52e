#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "permissions/approved_command.h"
#include "permissions/request.h"
#include "policy/hosts.h"
#include "policy/judge.h"
#include "policy/permission.h"

// A request for a permission: what it holds, how it is checked, and how it is shown to a person.
namespace cordon::permissions {

/// The call that a permission is wanted for: all that decides what it does, and all that the person is shown.
struct Subject {
  struct Part {
    std::string name;
    std::string value;
  };

  static Subject of_command(const Command& command);
  static Subject of_patch(std::string_view patch);

  /// Equal only for equal subjects.
  std::string digest() const;

  std::string tool;
  /// Empty where a request of scope `session` names no call.
  std::vector<Part> parts;
};

/// The permissions that a call lacks, with all that it takes to ask a person for them.
struct Missing {
  /// At least one.
  std::vector<policy::Need> needs;
  /// False where one of them can never be granted.
  bool can_be_granted = true;
  /// The refusal's message without its advice to ask, for a caller that cannot ask.
  std::string summary;
  Subject subject;
  /// The call, where it is a command.
  std::optional<Command> command;
};

/// The `path` of a request that would meet the need. Only `filesystem_escape` has one.
std::string_view path_to_ask_for(const policy::Need& need);

enum class Scope { once, session };

/// What an agent asks a person for.
struct Request {
  policy::Permission permission = policy::Permission::network;
  Scope scope = Scope::once;
  Subject subject;
  /// The agent's own words.
  std::string reason;
  /// For `network`.
  policy::HostLimit hosts;
  /// For `filesystem_escape`: absolute and free of symlinks.
  std::string path;
  /// Counted from the approval.
  int64_t ttl_seconds = 300;
};

enum class Status { pending, granted, denied, revoked };

/// A request and what became of it. Once granted it is the grant, under the same id.
struct Record {
  std::string id;
  Request request;
  Status status = Status::pending;
  /// The person let commands write `request.path`.
  bool writable = false;
  /// When it is forgotten, in Unix seconds.
  int64_t expires_at = 0;
};

std::string_view name_of(Scope scope);
std::string_view name_of(Status status);

// These three check the form of what a client sends. Each failure is `invalid_argument`.

/// Refuses what no shell or environment can hold.
Result<> check_command(const Command& command);

/// Also brings the hosts into the form in which they are shown and compared.
Result<> check_hosts(Request& request);

/// Refuses what is too long to show to a person.
Result<> check_sizes(const Request& request);

/// All that a person needs in order to decide, as lines that are safe to print. Nothing is cut short, and
/// nothing that the agent wrote can pass for a line of Cordon's own.
std::string describe(const Record& record);
/// The same for several requests that one call needs. The call is shown once.
std::string describe_together(std::span<const Record> records);

/// Goes with every prompt.
inline constexpr std::string_view shared_grant_notice =
    "The commands of one workspace share their files, so an earlier one may have changed what this one runs.";

/// The command line with which a person answers, such as "cordon permissions approve ID --workspace DIR".
std::string answer_command(std::string_view verb, std::string_view id, std::string_view workspace);

/// Several strings as one, and back. Unpacking stops at anything malformed.
std::string pack(const std::vector<std::string>& strings);
std::vector<std::string> unpack(std::string_view packed);

}  // namespace cordon::permissions
