#include "landlock.h"

#include <fcntl.h>

#include <algorithm>
#include <cstdint>

#include "base/io.h"
#include "base/path.h"
#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

constexpr uint64_t rights_to_read =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr uint64_t rights_to_rewrite = LANDLOCK_ACCESS_FS_WRITE_FILE | access_truncate;
constexpr uint64_t rights_on_devices = rights_to_read | rights_to_rewrite | access_ioctl_device;
/// All but making and controlling devices. Without REFER, `mv` between folders would fail.
constexpr uint64_t rights_to_write =
    ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK | access_ioctl_device);

/// The commands of a cell may signal each other and call each other's servers: its namespaces are the limit.
/// Cordon's own jobs have no need to.
uint64_t scopes(bool in_cell, const Enclosure& enclosure) {
  const bool shares_processes = in_cell && enclosure.view_access == ViewAccess::everything;
  const bool in_hosts_network = !in_cell || enclosure.network == Network::host;
  return (shares_processes ? 0 : scope_signal) | (in_hosts_network ? scope_abstract_unix_socket : 0);
}

uint64_t rights_for(Mount::Kind kind, ViewAccess view_access) {
  using enum Mount::Kind;
  if (kind == symlink || (view_access == ViewAccess::system && kind != system)) return 0;
  if (kind == device || kind == terminals) return rights_on_devices;
  return is_writable(kind) && view_access == ViewAccess::everything ? rights_to_write : rights_to_read;
}

/// Rules only add, so to leave something out of a folder, each of the other entries gets a rule of its own.
Result<> allow_except(const Ruleset& ruleset, const std::string& path, uint64_t rights,
                      const std::vector<Guard>& guards) {
  const auto hides = [&](const Guard& guard) {
    return guard.kind == Guard::Kind::hidden && is_within(guard.path, path);
  };
  if (std::ranges::none_of(guards, hides)) return ruleset.allow(path, rights);
  if (std::ranges::any_of(guards, [&](const Guard& guard) { return hides(guard) && guard.path == path; }))
    return {};
  TRY(ruleset.allow(path, rights & LANDLOCK_ACCESS_FS_READ_DIR));
  const std::vector<std::string> names = TRY(list_names(open_without_symlinks(path, O_PATH).get()));
  for (const std::string& name : names) TRY(allow_except(ruleset, join_path(path, name), rights, guards));
  return {};
}

/// The root and /proc are the cell's own. Landlock keeps a command out of the memory, environment,
/// descriptors and root of a process in another domain.
Result<> allow_cells_surroundings(const Ruleset& ruleset) {
  TRY(ruleset.allow("/", LANDLOCK_ACCESS_FS_READ_DIR));
  return ruleset.allow("/proc", rights_to_read | rights_to_rewrite);
}

/// In the landlock tier, /proc and /dev/pts are the host's. They must not be writable as a whole: root could
/// change sysctls, and any user could write to their other terminals.
Result<> allow_hosts_surroundings(const Ruleset& ruleset, const OpenStreams& streams) {
  for (const Fd& stream : streams.standard) {
    if (::isatty(stream.get()) != 0) TRY(ruleset.allow(stream.get(), rights_on_devices));
  }
  return ruleset.allow("/proc", rights_to_read | (::geteuid() == 0 ? 0 : rights_to_rewrite));
}

}  // namespace

Result<Fd> make_ruleset(const CellPlan& plan, const Enclosure& enclosure, int program,
                        const OpenStreams& streams) {
  const bool in_cell = plan.tier == Tier::full;
  Ruleset ruleset = TRY(Ruleset::create(scopes(in_cell, enclosure)));

  if (enclosure.view_access != ViewAccess::system)
    TRY(in_cell ? allow_cells_surroundings(ruleset) : allow_hosts_surroundings(ruleset, streams));
  for (const View* mounts : {&plan.view, &enclosure.granted}) {
    for (const Mount& mount : *mounts) {
      const uint64_t rights = rights_for(mount.kind, enclosure.view_access);
      // Hiding a path means giving each of its siblings a rule. That cannot work in a writable folder, where
      // files that are created later would have none.
      TRY(in_cell || is_writable(mount.kind) ? ruleset.allow(mount.target, rights)
                                             : allow_except(ruleset, mount.target, rights, enclosure.guards));
    }
  }
  if (!enclosure.private_folder.empty()) {
    TRY(ruleset.allow(in_cell ? std::string(private_folder_path)
                              : join_path(plan.private_folders, enclosure.private_folder),
                      rights_to_write));
  }
  if (in_cell && enclosure.has_door) TRY(ruleset.allow(std::string(door_path), access_resolve_unix));
  if (program >= 0) TRY(ruleset.allow(program, rights_to_read));
  return ruleset.release();
}

}  // namespace cordon::sandbox
