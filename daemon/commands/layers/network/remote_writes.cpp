#include "commands/layers/network/remote_writes.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "commands/layers/network/ancestry.h"
#include "permissions/host_surroundings.h"
#include "permissions/wording.h"
#include "workspace/git_data/urls.h"

namespace cordon::network {
namespace {

using permissions::Record;
using permissions::Status;

/// A list of another version names no remote, so the person is asked.
constexpr std::string_view remotes_version = "1";
/// For an answer in a terminal.
constexpr int look_again_ms = 50;
/// Each takes two runs of git.
constexpr size_t max_proofs = 32;

commands::Diagnostic refused(std::string evidence, std::string fix) {
  return {"REMOTE_WRITE_BLOCKED", "error", std::move(evidence), std::move(fix)};
}

commands::Diagnostic refusal_for(const Record& record, const std::string& workspace) {
  const std::string what = permissions::headline(record);
  if (record.status != Status::pending) {
    return refused(fmt::format("The user {} this (request {}): {}.", name_of(record.status), record.id, what),
                   record.note.empty() ? "Do without it, or ask them what they would like instead."
                                       : "They say: " + visible(record.note));
  }
  return refused(fmt::format("Nothing was sent, since this needs the user's yes: {}.", what),
                 fmt::format("Ask them to run `{}` in a terminal of their own, then repeat the step that "
                             "failed. With --session or "
                             "--always added, they are not asked for the like again.",
                             permissions::answer_command("approve", record.id, workspace)));
}

}  // namespace

std::string RemoteWrites::remotes_file() const {
  return workspace_.state_folder() + "/ssh-remotes";
}

void RemoteWrites::note_users_remotes() {
  std::call_once(noting_, [this] {
    const Fd file(::open(remotes_file().c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    const auto git = workspace_.git();
    if (!file || !git) return;
    std::vector<std::string> lines{std::string(remotes_version)};
    for (const policy::Surroundings::Remote& remote : permissions::remotes_of(*git)) {
      for (const char* rule : {"insteadof", "pushinsteadof"}) {
        const auto ssh = policy::parse_ssh_remote(
            git_data::rewritten_url(workspace_.global_git_config().settings, rule, remote.url));
        if (ssh) lines.push_back(ssh->text());
      }
    }
    std::ignore = write_all(file.get(), permissions::pack(lines));
  });
}

bool RemoteWrites::is_users_remote(const std::string& remote) const {
  const auto lines = permissions::unpack(read_file_at(AT_FDCWD, remotes_file(), mib).value_or(""));
  return !lines.empty() && lines.front() == remotes_version && std::ranges::count(lines, remote) > 0;
}

Result<std::optional<Record>> RemoteWrites::decide(const Writer& writer,
                                                   const permissions::RemoteWrite& write,
                                                   const Patience& patience) {
  std::optional<Record> asked = TRY(gate_.authorize_remote(write));
  if (!asked || asked->status != Status::pending || !writer.appeals) return asked;

  // No call may be waiting on the command just now, so the prompt may come late.
  const auto deadline = std::chrono::steady_clock::now() + 2 * prompt_time_;
  writer.appeals->add(asked->id);
  Result<Record> now = *asked;
  for (bool waits = true; waits && now && now->status == Status::pending;) {
    pollfd gone{.fd = patience.asker, .events = POLLIN};
    waits = ::poll(&gone, 1, look_again_ms) == 0 && !patience.closed.stop_requested() &&
            writer.appeals->is_open(asked->id) && std::chrono::steady_clock::now() < deadline;
    now = gate_.grants().find(asked->id);
  }
  writer.appeals->remove(asked->id);
  if (now && now->status != Status::granted) return std::move(*now);
  // An answer that lasts may have been narrowed to something else, but it was a yes to this too.
  if (now && now->request.scope != permissions::Scope::once) return std::nullopt;
  return gate_.authorize_remote(write);
}

std::optional<commands::Diagnostic> RemoteWrites::refusal_of(const Writer& writer,
                                                             std::vector<policy::RemoteAction> actions,
                                                             const std::string& body,
                                                             const Patience& patience) {
  using Kind = policy::RemoteAction::Kind;
  std::erase_if(actions, [this](const policy::RemoteAction& action) {
    return action.kind == Kind::ssh_login && is_users_remote(action.place);
  });
  if (actions.empty() || (writer.is_free && !writer.is_of_task)) return std::nullopt;
  if (writer.is_of_task)
    return refused("A task cannot " + visible(policy::describe(actions.front())) + ".",
                   "Leave that to the user.");

  size_t proofs = 0;
  for (policy::RemoteAction& action : actions) {
    const size_t dots = action.change.find("..");
    if (action.kind != Kind::push || dots == 0) continue;
    const Descent descent = ++proofs > max_proofs
                                ? Descent::unknown
                                : find_descent(confinement_, writer.git_folder, action.change.substr(0, dots),
                                               action.change.substr(dots + 2), patience.closed);
    if (descent != Descent::proven) action.kind = Kind::force;
    action.is_unproven = descent == Descent::unknown;
  }
  const auto record = decide(writer, {std::move(actions), writer.caller, writer.line, body}, patience);
  if (!record) return refused("Cordon cannot ask the user: " + record.error().message, "Tell them so.");
  if (!*record) return std::nullopt;
  if ((*record)->status == Status::pending) confinement_.tell_of_request((*record)->id);
  return refusal_for(**record, workspace_.path());
}

}  // namespace cordon::network
