#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "permissions/approved_command.h"
#include "permissions/grant_store.h"
#include "permissions/host_surroundings.h"
#include "permissions/request.h"
#include "policy/judge.h"
#include "policy/permission.h"
#include "workspace/root/workspace.h"

// The one place that lets a call go ahead or names the permissions that it lacks.
namespace cordon::permissions {

enum class GitAccess { write, read_only, hidden };

struct GateOptions {
  policy::Mode mode = policy::Mode::safe;
  /// --allow-network: every command has `network`.
  bool allow_network = false;
  /// Unless `write`, no command gets `git_write`, whatever the mode or a grant says.
  GitAccess git = GitAccess::write;
  /// The absolute paths below which commands see the host's files, the workspace included.
  std::vector<std::string> visible_paths;
  /// Whether commands surely have a /tmp and a home of their own, apart from the visible paths in them. It
  /// may have to wait for the sandbox's tier to be chosen, so it is asked only when a verdict depends on it.
  std::function<bool()> has_private_folders = [] { return false; };
  /// Of a file that the history can bring back.
  uint64_t max_kept_bytes = UINT64_MAX;
  bool is_over_http = false;
  /// Whether this daemon's broker takes an answer to a prompt for a path. Otherwise such a grant is passed
  /// over.
  bool prompts_open_paths = true;
};

struct Refusal {
  Refusal(Error cause) : error(std::move(cause)) {}

  Error error;
  /// With `permission_required`: everything that is missing.
  std::optional<Missing> missing;
};

/// What authorizing a command would come to.
struct Explanation {
  enum class Source { mode, git_line, grant, missing, impossible };
  struct Item {
    policy::Need need;
    Source source = Source::missing;
  };

  std::vector<Item> items;
};

/// Decides whether a command may run, from the mode and the grants. Thread-safe.
class Gate {
 public:
  Gate(const workspace::Workspace& workspace, GateOptions options);

  /// `requested` are permissions that the client asks for up front. They are needed like any other.
  /// Success uses up the `once` grants that it took.
  std::expected<ApprovedCommand, Refusal> authorize(Command command, const policy::Permissions& requested);

  /// For `cordon run`. The person typed the command, so the parser's rules do not stop it. It gets the
  /// mode's permissions and `extra`.
  ApprovedCommand authorize_operator(Command command, const policy::Permissions& extra);

  /// The same for `cordon launch`, whose line does not show what the client will do. It reaches `hosts` even
  /// without `network`, and its calls of git are served as in trusted mode. If it `sees_stand_ins` for files
  /// of the project, so are those that compare files, which would take these for changes.
  ApprovedCommand authorize_client(Command command, const policy::Permissions& extra,
                                   std::vector<std::string> hosts, bool sees_stand_ins);

  /// For a git that Cordon runs for itself, with arguments that it chose. It runs as a plain call
  /// does. One that `writes` is refused where no command can have `git_write`.
  Result<ApprovedCommand> authorize_own_git(const std::vector<std::string>& environment,
                                            const std::vector<std::string>& arguments, bool writes) const;

  /// For a call of git by a command that has `allowance`. Nothing where the command must run git itself.
  /// `is_writable` says whether it can write a `.git` folder, given by its absolute path.
  std::optional<ApprovedCommand> authorize_git(
      const Command& caller, const Allowance& allowance, GitCall call,
      const std::function<bool(const std::string&)>& is_writable) const;

  /// For a tool that is no command, such as a patch that `needs` a permission. Only grants count, since a
  /// mode never gives a file tool a permission. Success uses up the `once` grants for `subject`.
  std::expected<void, Refusal> authorize_call(const Subject& subject, const std::string& caller,
                                              const std::vector<policy::Need>& needs);

  /// For what a running command does with the user's logins. Gives nothing where grants cover all of it,
  /// and uses up those that were for one time. Otherwise gives the request for the rest.
  Result<std::optional<Record>> authorize_remote(const RemoteWrite& write);

  /// What every command has without asking.
  policy::Permissions standing_permissions() const;

  /// What the rules say about a command, whatever the mode and the grants.
  policy::Verdict judge(const Command& command) const;

  /// `request_permissions`. Gives the grant that covers the request, or else its record, pending at first.
  /// Gives nothing where the mode covers it. `command` is the subject, where that is a command.
  /// It has one right, whose path may be relative to the command's folder, or empty if the command shows
  /// which it needs.
  Result<std::optional<Record>> ask(Request request, const std::optional<Command>& command);
  /// The record of one request for all that a refused call lacks. `invalid_argument` if the call does not
  /// show enough for that.
  Result<Record> ask_for(const Missing& missing, const std::string& caller);

  /// Uses up no grant.
  Result<Explanation> explain(const Command& command) const;

  GrantStore& grants() { return grants_; }

 private:
  HostSurroundings surroundings() const;
  void settle_git(Allowance& allowance, policy::Verdict verdict, bool wants_git_write) const;
  bool is_private(const std::string& path) const;
  Result<> check_git_is_writable() const;
  Result<> complete(Right& right, const std::optional<Command>& command) const;
  Result<Record> submit(Request request);

  /// A call, as far as grants go.
  struct Call {
    const Subject& subject;
    const std::string& caller;
    /// Null unless it is a command.
    const policy::Verdict* verdict = nullptr;
  };
  /// The grants, with only those of their rights that apply to the call.
  Result<std::vector<Record>> grants_for(const Call& call) const;
  /// Adds those to `allowance` and uses them up, unless that leaves one of `needs` unmet.
  std::expected<Allowance, Refusal> admit(const Call& call, const Allowance& allowance,
                                          const std::vector<policy::Need>& needs);

  const workspace::Workspace& workspace_;
  GateOptions options_;
  mutable GrantStore grants_;
};

}  // namespace cordon::permissions
