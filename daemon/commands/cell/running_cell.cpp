#include "commands/cell/running_cell.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/home_copies.h"
#include "sandbox/cell.h"
#include "sandbox/launch.h"
#include "sandbox/root.h"

namespace cordon::cell {
namespace {

struct KernelSetting {
  const char* file;
  std::string_view bad_value;
  std::string_view remedy;
};

constexpr auto kernel_settings = std::to_array<KernelSetting>({
    {"/proc/sys/user/max_user_namespaces", "0",
     "Allow user namespaces: `sudo sysctl user.max_user_namespaces=15000`."},
    {"/proc/sys/kernel/unprivileged_userns_clone", "0",
     "Allow user namespaces: `sudo sysctl kernel.unprivileged_userns_clone=1`."},
    {"/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1",
     "AppArmor restricts user namespaces here. Give cordon-sandbox its profile: `cordon generate apparmor | "
     "sudo tee /etc/apparmor.d/cordon-sandbox && sudo apparmor_parser -r /etc/apparmor.d/cordon-sandbox`."},
});

std::string_view find_remedy(const Error& cause) {
  if (sandbox::landlock_abi() == 0) {
    return "Cordon needs Linux 5.19 or later, with `landlock` in the kernel's `lsm=` parameter.";
  }
  if (cause.system_error != EPERM && cause.system_error != EACCES && cause.system_error != ENOSPC) return "";
  for (const KernelSetting& setting : kernel_settings) {
    if (trim(read_file_at(AT_FDCWD, setting.file, kib).value_or("")) == setting.bad_value)
      return setting.remedy;
  }
  if (::geteuid() == 0 && cause.message.contains("uid_map"))
    return "Root needs CAP_SETFCAP for a user namespace. Keep it, or give the workspace an ordinary owner.";
  if (!cause.message.contains("namespace") && !cause.message.contains("type proc")) return "";
  return "Cordon needs user namespaces and a /proc with nothing mounted over it. A container or another "
         "sandbox usually denies both.";
}

/// Turns a failed confinement step into `sandbox_unavailable`, with the remedy that this machine's settings
/// point to.
Error explain_sandbox_failure(const Error& cause, sandbox::Tier tier) {
  // Unlike the rest, these two can happen after init has started the command.
  if (cause.system_error == EPIPE || cause.system_error == EMFILE) {
    return {
        Code::sandbox_unavailable,
        fmt::format("The sandbox failed: {}. If the command had begun, it was killed at once.{}",
                    cause.message, cause.system_error == EPIPE ? " The next call starts a new sandbox." : ""),
        cause.system_error};
  }
  const std::string_view remedy = find_remedy(cause);
  const bool can_fall_back = tier == sandbox::Tier::full && !remedy.empty() && sandbox::landlock_abi() > 0;
  const std::string message = fmt::format(
      "The sandbox failed, so nothing ran: {}. {} {}", cause.message, remedy,
      can_fall_back ? "Or start Cordon with `--sandbox auto`, which falls back to the weaker landlock tier."
                    : "");
  return {Code::sandbox_unavailable, std::string(trim(message)), cause.system_error};
}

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

Result<std::shared_ptr<const RunningCell>> RunningCell::start(const Options& options) {
  if (!options.programs.sandbox) {
    return fail(Code::sandbox_unavailable, "cordon-sandbox is missing from {}. Install Cordon again.",
                options.programs.folder);
  }
  Slot slot = TRY(Slot::take(options.cache_folder));
  Layout layout = TRY(options.plan({options.tier, slot.folder(), slot.run_folder()}));
  TRY(Slot::populate(layout.view, layout.own_source, layout.own_files));
  renew_home_copies(layout.home_source, layout.home_copies);
  if (!layout.patch_source.empty() && ::mkfifo((layout.patch_source + "/requests").c_str(), 0600) != 0)
    return fail_errno("cannot create a FIFO in {}", layout.patch_source);
  const sandbox::CellPlan plan{.tier = options.tier,
                               .view = layout.view,
                               .stage = slot.folder() + "/stage",
                               .private_folders = layout.private_folders,
                               .open_files = options.open_files};
  auto cell = sandbox::Cell::start(options.programs.sandbox.get(), plan, slot.lock(), options.broker);
  if (!cell) return std::unexpected(explain_sandbox_failure(cell.error(), options.tier));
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
