// `cordon gc`: what Cordon's folders take, and freeing what is no longer needed.
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "history/history.h"
#include "workspace/root/own_folders.h"

namespace cordon::cli {
namespace {

struct Usage {
  uint64_t state = 0;
  uint64_t cache = 0;

  static Usage of(const workspace::OwnFolders& folders) {
    return {workspace::disk_usage(folders.state), workspace::disk_usage(folders.cache)};
  }
  uint64_t sum() const { return state + cache; }
};

/// Gives what was done, or in a dry run would be.
Result<std::string> collect(const workspace::OwnFolders& folders, const server::Setup& setup, bool dry_run) {
  if (folders.path.empty())
    return "left, since only release 1.0.0 used it. Delete it if its workspace has gone";
  if (folders.is_abandoned()) {
    if (folders.is_in_use()) return "left, since a daemon still uses it";
    if (!dry_run) TRY(folders.remove());
    return dry_run ? "would be removed, since the workspace has gone"
                   : "removed, since the workspace has gone";
  }
  if (dry_run) return "";
  const workspace::Workspace other = TRY(workspace::Workspace::open(folders.path, setup.workspace.user()));
  const bool is_this = other.path() == setup.workspace.path();
  const size_t dropped =
      TRY(history::History(other, nullptr).collect(is_this ? setup.settings.history_quota : std::nullopt));
  return dropped == 0 ? "" : fmt::format("dropped {} old {}", dropped, dropped == 1 ? "entry" : "entries");
}

Result<int> run_gc(const server::Setup& setup, bool dry_run, bool json) {
  if (!dry_run) workspace::adopt_moved_history(setup.workspace);
  Printout printout;
  boost::json::array listed;
  uint64_t freed = 0;
  uint64_t kept = 0;
  for (const workspace::OwnFolders& folders : workspace::list_own_folders(setup.workspace)) {
    const std::string& name = folders.path.empty() ? folders.state : folders.path;
    const Usage before = Usage::of(folders);
    const Result<std::string> done = collect(folders, setup, dry_run);
    if (!done) printout.warnings.push_back(fmt::format("{}: {}", visible(name), done.error().message));
    const Usage after = !dry_run                                         ? Usage::of(folders)
                        : folders.is_abandoned() && !folders.is_in_use() ? Usage()
                                                                         : before;
    const uint64_t gain = before.sum() - std::min(before.sum(), after.sum());
    freed += gain;
    kept += after.sum();

    const Usage& shown = after.sum() == 0 ? before : after;
    printout.text += fmt::format("{}\n  history and state {}, home and caches {}{}{}\n", visible(name),
                                 describe_size(shown.state), describe_size(shown.cache),
                                 done.value_or("").empty() ? "" : ": ", done.value_or(""));
    listed.push_back(boost::json::object{{"workspace", to_valid_utf8(folders.path)},
                                         {"state_folder", to_valid_utf8(folders.state)},
                                         {"state_bytes", after.state},
                                         {"cache_bytes", after.cache},
                                         {"freed_bytes", gain}});
  }
  printout.text += fmt::format("{} {}, leaving {}.", dry_run ? "This would free at least" : "Freed",
                               describe_size(freed), describe_size(kept));
  printout.fields = {{"workspaces", std::move(listed)}, {"freed_bytes", freed}, {"dry_run", dry_run}};
  const int status = printout.warnings.empty() ? 0 : 1;
  TRY(print_out(std::move(printout), json));
  return status;
}

}  // namespace

void add_gc_subcommand(CLI::App& parent, Invocation& invocation) {
  const auto dry_run = std::make_shared<bool>();
  const auto action = [dry_run, &invocation](const server::Setup& setup) {
    return run_gc(setup, *dry_run, invocation.json);
  };
  CLI::App& app = add_subcommand(
      parent, invocation, "gc",
      "Report Cordon's disk space, prune each history, and free that of workspaces which have gone",
      "cordon gc --dry-run\n  cordon gc --history-quota 500M", settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  app.add_flag("--dry-run", *dry_run, "Only report");
  const auto set_quota = [&invocation](const std::string& size) {
    invocation.flags["history-quota"] = {size};
  };
  app.add_option_function<std::string>("--history-quota", set_quota,
                                       "Prune this workspace's history to that size, once")
      ->type_name("SIZE");
}

}  // namespace cordon::cli
