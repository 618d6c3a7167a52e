#include "landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstdint>

#include "base/io.h"
#include "base/path.h"
#include "mounts.h"
#include "sandbox/cell.h"
#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

// Newer than the header of Debian 12, which stops at ABI 2. From include/uapi/linux/landlock.h.
constexpr uint64_t access_truncate = 1ULL << 14;
constexpr uint64_t access_ioctl_device = 1ULL << 15;
constexpr uint64_t access_resolve_unix = 1ULL << 16;
constexpr uint64_t scope_abstract_unix_socket = 1ULL << 0;
constexpr uint64_t scope_signal = 1ULL << 1;

/// An older kernel accepts the longer struct as long as the fields that it does not know are zero.
struct RulesetAttributes {
  uint64_t handled_access_fs = 0;
  uint64_t handled_access_net = 0;
  uint64_t scoped = 0;
};

constexpr uint64_t rights_to_read =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr uint64_t rights_to_rewrite = LANDLOCK_ACCESS_FS_WRITE_FILE | access_truncate;
constexpr uint64_t rights_on_devices = rights_to_read | rights_to_rewrite | access_ioctl_device;
/// All but making and controlling devices. Without REFER, `mv` between folders would fail.
constexpr uint64_t rights_to_write =
    ~(LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK | access_ioctl_device);
/// The kernel refuses any other right in a rule for a file.
constexpr uint64_t rights_of_files = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE |
                                     rights_to_rewrite | access_ioctl_device | access_resolve_unix;

uint64_t handled_rights(int abi) {
  uint64_t rights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
  if (abi >= 2) rights |= LANDLOCK_ACCESS_FS_REFER;
  if (abi >= 3) rights |= access_truncate;
  if (abi >= 5) rights |= access_ioctl_device;
  if (abi >= 9) rights |= access_resolve_unix;
  return rights;
}

/// Ports, and abstract sockets in the cell, are left to the network namespace: handling them here would keep
/// one command from calling another's server.
uint64_t scopes(int abi, bool in_hosts_network) {
  if (abi < 6) return 0;
  return scope_signal | (in_hosts_network ? scope_abstract_unix_socket : 0);
}

uint64_t rights_for(Mount::Kind kind, Reach reach) {
  using enum Mount::Kind;
  if (kind == symlink || (reach == Reach::system && kind != system)) return 0;
  if (kind == device || kind == terminals) return rights_on_devices;
  return is_writable(kind) && reach == Reach::everything ? rights_to_write : rights_to_read;
}

struct Ruleset {
  Fd fd;
  uint64_t handled = 0;

  Result<> allow(int target, uint64_t rights) const {
    const landlock_path_beneath_attr rule{
        .allowed_access = rights & handled & (is_folder(target) ? ~0ULL : rights_of_files),
        .parent_fd = target};
    if (::syscall(SYS_landlock_add_rule, fd.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0) != 0) {
      return fail_errno("cannot add a Landlock rule");
    }
    return {};
  }

  /// A path that is gone, or that a guard or a symlink stands in front of, gets no rule. That only denies.
  Result<> allow(const std::string& path, uint64_t rights) const {
    if (rights == 0) return {};
    const Fd target = open_without_symlinks(path, O_PATH);
    if (target) return allow(target.get(), rights);
    if (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES) return {};
    return fail_errno("cannot open {} for a Landlock rule", path);
  }

  /// Rules only add, so to leave something out of a folder, each of the other entries gets a rule of its own.
  Result<> allow_except(const std::string& path, uint64_t rights, const std::vector<Guard>& guards) const {
    const auto hides = [&](const Guard& guard) {
      return guard.kind == Guard::Kind::hidden && is_within(guard.path, path);
    };
    if (std::ranges::none_of(guards, hides)) return allow(path, rights);
    if (std::ranges::any_of(guards, [&](const Guard& guard) { return hides(guard) && guard.path == path; }))
      return {};
    TRY(allow(path, rights & LANDLOCK_ACCESS_FS_READ_DIR));
    const std::vector<std::string> names = TRY(list_names(open_without_symlinks(path, O_PATH).get()));
    for (const std::string& name : names) TRY(allow_except(join_path(path, name), rights, guards));
    return {};
  }
};

/// The root and /proc are the command's own.
Result<> allow_cells_surroundings(const Ruleset& ruleset) {
  TRY(ruleset.allow("/", LANDLOCK_ACCESS_FS_READ_DIR));
  return ruleset.allow("/proc", rights_to_read | rights_to_rewrite);
}

/// /proc and /dev/pts are the host's. Root could write the sysctls, and anyone their own other terminals.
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
  const int abi = landlock_abi();
  const RulesetAttributes attributes{.handled_access_fs = handled_rights(abi),
                                     .scoped = scopes(abi, !in_cell || enclosure.network == Network::host)};
  Ruleset ruleset{
      Fd(static_cast<int>(::syscall(SYS_landlock_create_ruleset, &attributes, sizeof attributes, 0))),
      attributes.handled_access_fs};
  if (!ruleset.fd) return fail_errno("cannot create a Landlock ruleset");

  if (enclosure.reach != Reach::system)
    TRY(in_cell ? allow_cells_surroundings(ruleset) : allow_hosts_surroundings(ruleset, streams));
  for (const View* mounts : {&plan.view, &enclosure.granted}) {
    for (const Mount& mount : *mounts) {
      const uint64_t rights = rights_for(mount.kind, enclosure.reach);
      // In a writable folder a new file would have no rule, so nothing can be left out there.
      TRY(in_cell || is_writable(mount.kind) ? ruleset.allow(mount.target, rights)
                                             : ruleset.allow_except(mount.target, rights, enclosure.guards));
    }
  }
  if (program >= 0) TRY(ruleset.allow(program, rights_to_read));
  return std::move(ruleset.fd);
}

bool enter_domain(int ruleset) {
  return ::syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

}  // namespace cordon::sandbox
