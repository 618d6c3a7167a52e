#include "commands/cell/running_cell.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "commands/cell/remedies.h"
#include "sandbox/root.h"

namespace cordon::cell {
namespace {

/// Hides `path`. Where a grant names something inside it, hides everything else there instead.
Result<> hide_unless_granted(const std::string& path, sandbox::Launch& launch) {
  const auto lies_inside = [&](const sandbox::Mount& grant) { return is_within(grant.target, path); };
  if (std::ranges::none_of(launch.granted, lies_inside)) {
    launch.guards.push_back({sandbox::Guard::Kind::hidden, path});
  } else if (std::ranges::count(launch.granted, path, &sandbox::Mount::target) == 0) {
    const std::vector<std::string> names =
        TRY(list_names(sandbox::open_without_symlinks(path, O_PATH).get()));
    for (const std::string& name : names) TRY(hide_unless_granted(join_path(path, name), launch));
  }
  return {};
}

}  // namespace

Result<std::shared_ptr<const RunningCell>> RunningCell::start(const Recipe& recipe) {
  if (!recipe.programs.sandbox) {
    return fail(Code::sandbox_unavailable, "cordon-sandbox is missing from {}. Install Cordon again.",
                recipe.programs.folder);
  }
  Slot slot = TRY(Slot::take(recipe.cache_folder));
  Layout layout = TRY(recipe.plan({recipe.tier, slot.folder(), slot.run_folder()}));
  TRY(Slot::furnish(layout.view, layout.own_source, layout.own_files));
  if (!layout.mail_source.empty() && ::mkfifo((layout.mail_source + "/requests").c_str(), 0600) != 0)
    return fail_errno("cannot create a FIFO in {}", layout.mail_source);
  const sandbox::CellPlan plan{.tier = recipe.tier,
                               .view = layout.view,
                               .stage = slot.folder() + "/stage",
                               .open_files = recipe.open_files};
  auto cell = sandbox::Cell::start(recipe.programs.sandbox.get(), plan, slot.lock(), recipe.broker);
  if (!cell) return std::unexpected(explain_sandbox_failure(cell.error(), recipe.tier));
  return std::make_shared<const RunningCell>(
      RunningCell{std::move(slot), std::move(layout), std::move(*cell)});
}

bool RunningCell::is_current() const {
  return cell->is_alive() && (layout.own_source.empty() || path_exists(layout.own_source)) &&
         std::ranges::none_of(layout.missing, path_exists);
}

Result<sandbox::Process> RunningCell::launch(sandbox::Launch launch,
                                             const std::vector<std::string>& private_files,
                                             const sandbox::LaunchDescriptors& descriptors) const {
  for (const std::string& path : layout.hidden) TRY(hide_unless_granted(path, launch));
  for (const std::string& path : private_files) {
    const sandbox::Mount* mount = sandbox::find_enclosing(layout.view, path + "/.");
    if (mount != nullptr && mount->kind == sandbox::Mount::Kind::system)
      TRY(hide_unless_granted(path, launch));
  }
  auto process = cell->launch(launch, descriptors);
  if (process) return process;
  if (process.error().system_error == E2BIG)
    return fail(Code::invalid_argument, "The command and its environment are too large to run.");
  return std::unexpected(explain_sandbox_failure(process.error(), layout.tier));
}

}  // namespace cordon::cell
