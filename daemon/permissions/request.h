#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "permissions/approved_command.h"
#include "policy/hosts.h"
#include "policy/judge.h"
#include "policy/permission.h"
#include "policy/remote_actions.h"

// A request for permissions: what it holds, and how it is checked.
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

/// The last one is only ever the person's choice.
enum class Scope { once, session, always };

/// One permission in a request.
struct Right {
  policy::Permission permission = policy::Permission::network;
  /// For `network`.
  policy::HostLimit hosts;
  /// For `filesystem_escape`: absolute and free of symlinks.
  std::string path;
  /// The call would change what is at `path`, or its `files`.
  bool writes = false;
  /// See policy::Need.
  std::string effect;

  // These narrow it once it lasts beyond one call. Each may be empty.

  /// The hosts that the call names. It may turn out to need others too.
  std::vector<std::string> named_hosts;
  /// It is only for a line in which some command starts with these words.
  policy::Words prefix;
  /// Those words name what is read or destroyed, so the command must have no others, and run in this folder
  /// if there is one.
  bool is_whole = false;
  std::string folder;
  /// It is only for file tools, and these files of the workspace.
  std::vector<std::string> files;

  /// For `remote_write`, whose `effect` is the line that asked.
  std::optional<policy::RemoteAction> action;
};

/// What a running command is about to do with the user's logins.
struct RemoteWrite {
  std::vector<policy::RemoteAction> actions;
  std::string caller;
  std::string line;
  /// The start of a request's body.
  std::string body;
};

/// The `tool` in the subject of such a request.
inline constexpr std::string_view proxy_tool = "proxy";

/// Who asks.
struct Client {
  /// See GrantStore::own_daemon(). 0 for none.
  int64_t daemon = 0;
  /// Who its token stands for, if it has one.
  std::string caller;
  bool is_over_http = false;
};

/// What a person is asked for.
struct Request {
  /// At least one.
  std::vector<Right> rights;
  Scope scope = Scope::once;
  Subject subject;
  /// The agent's own words. Empty where a refusal made the request.
  std::string reason;
  /// Counted from the approval.
  int64_t ttl_seconds = 300;
  /// With the scope `session`: that time holds only if the client has gone before the approval.
  bool lasts_with_client = false;
  Client client;
};

enum class Status { pending, granted, denied, revoked };

/// A request and what became of it. Once granted it is the grant, under the same id.
struct Record {
  std::string id;
  Request request;
  Status status = Status::pending;
  /// The person let commands write its paths.
  bool writable = false;
  /// When it is forgotten at the latest, in Unix seconds.
  int64_t expires_at = 0;
  /// The person widened it to the session of its client, and no other client gets it.
  bool is_clients_own = false;
  bool was_answered_in_terminal = false;
  /// What the person had to say to the agent with a no.
  std::string note;

  bool has_path() const;
  /// Those of its rights, each once.
  std::vector<std::string_view> permission_names() const;
};

/// The end of the year 9999.
inline constexpr int64_t never = 253'402'300'799;

/// A person's answer.
struct Decision {
  enum class Answer { as_asked, session, always, no };

  Answer answer = Answer::as_asked;
  bool writable = false;
  std::string note;
  /// For an answer that lasts: these take the place of what the call shows.
  std::optional<policy::Words> prefix;
  std::vector<std::string> hosts;
  std::optional<std::string> pattern;
};

std::string_view name_of(Scope scope);
std::string_view name_of(Status status);

// These three check the form of what a client sends. Each failure is `invalid_argument`.

/// Refuses what no shell or environment can hold.
Result<> check_command(const Command& command);

/// Also brings the hosts into the form in which they are shown and compared.
Result<> check_hosts(Right& right);

/// Refuses what is too long to show to a person.
Result<> check_sizes(const Request& request);

/// Several strings as one, and back. Unpacking stops at anything malformed.
std::string pack(const std::vector<std::string>& strings);
std::vector<std::string> unpack(std::string_view packed);

}  // namespace cordon::permissions
