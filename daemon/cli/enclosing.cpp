#include "cli/enclosing.h"

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/path.h"
#include "control/socket.h"
#include "workspace/root/own_folders.h"

namespace cordon::cli {
namespace {

enum class Search {
  /// The nearest folder that a daemon is serving, and failing that as for `state`.
  daemon,
  /// The nearest folder that Cordon has been used in, and failing that the top of the repository. It leaves
  /// the repository only for a folder that has been served.
  state,
};

/// `run` is not among them, since the current folder decides what its command can see.
constexpr auto searching_subcommands = std::to_array<std::pair<std::string_view, Search>>({
    {"status", Search::daemon},
    {"log", Search::daemon},
    {"watch", Search::daemon},
    {"publish", Search::daemon},
    {"forward", Search::daemon},
    {"permissions", Search::daemon},
    {"tasks", Search::daemon},
    {"history", Search::state},
    {"diff", Search::state},
    {"undo", Search::state},
    {"gc", Search::state},
});

struct Surrounding {
  std::string path;
  /// Empty unless Cordon has been used there.
  std::string state;
  bool is_repository = false;
};

/// From the current folder up to the last one that could be a workspace.
std::vector<Surrounding> surroundings_of(const workspace::Workspace& here) {
  const std::vector<workspace::OwnFolders> known = workspace::list_own_folders(here);
  std::vector<Surrounding> all;
  for (std::string path = here.path(); !is_within(here.user().home, path);
       path = std::string(parent_path(path))) {
    const auto found = std::ranges::find(known, path, &workspace::OwnFolders::path);
    all.push_back({path, found != known.end() ? found->state : "", path_exists(path + "/.git")});
  }
  // These can be there before the state folder has its label.
  if (path_exists(here.state_folder() + "/history") ||
      path_exists(control::sockets_folder(here.state_folder())))
    all.front().state = here.state_folder();
  return all;
}

std::string find_enclosing(const workspace::Workspace& here, Search search) {
  const std::vector<Surrounding> all = surroundings_of(here);
  for (const Surrounding& each : all) {
    if (search == Search::daemon && !each.state.empty() && !control::connect_to_daemons(each.state).empty())
      return each.path;
  }
  const Surrounding* repository = nullptr;
  for (const Surrounding& each : all) {
    const bool was_served = !each.state.empty() && path_exists(control::sockets_folder(each.state));
    if (was_served || (!each.state.empty() && repository == nullptr)) return each.path;
    if (each.is_repository && repository == nullptr) repository = &each;
  }
  return repository != nullptr ? repository->path : here.path();
}

}  // namespace

Result<server::Setup> set_up_for(std::string_view subcommand, settings::Values flags) {
  Result<server::Setup> setup = server::set_up(flags);
  const auto* const found =
      std::ranges::find(searching_subcommands, subcommand, &std::pair<std::string_view, Search>::first);
  if (!setup || setup->settings.workspace_named || found == searching_subcommands.end()) return setup;
  const std::string enclosing = find_enclosing(setup->workspace, found->second);
  if (enclosing == setup->workspace.path()) return setup;
  flags["workspace"] = {enclosing};
  return server::set_up(flags);
}

}  // namespace cordon::cli
