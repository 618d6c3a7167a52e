// RunningCell::probe(): finding out, by running a shell in a cell, what really confines a command.

#include <array>

#include "base/text.h"
#include "commands/cell/launcher.h"
#include "commands/cell/running_cell.h"

namespace cordon::cell {
namespace {

/// Something that a tier does not enforce.
struct Gap {
  sandbox::Tier tier;
  /// The Landlock ABI from which it no longer holds.
  int until_abi;
  std::string_view what;
};

constexpr int always = 1000;
constexpr auto tier_gaps = std::to_array<Gap>({
    {sandbox::Tier::full, always,
     "A running command can connect to a Unix socket that appears later below a toolchain or an --allow-read "
     "path."},
    {sandbox::Tier::full, 6,
     "With host_network, the host's abstract Unix sockets can be reached (Landlock ABI 6)."},
    {sandbox::Tier::landlock, always,
     "Git's data, protected files and secret files are as open as the rest of the workspace."},
    {sandbox::Tier::landlock, always,
     "Files outside the workspace can be probed with stat, and their mode, times and extended attributes "
     "changed."},
    {sandbox::Tier::landlock, always,
     "The network permission gives the host's whole network, not chosen hosts."},
    {sandbox::Tier::landlock, always,
     "The host's processes can be listed and reniced, and /dev/shm is the host's."},
    {sandbox::Tier::landlock, 6,
     "Your other processes can be signalled, and a command can outlive its timeout (Landlock ABI 6)."},
    {sandbox::Tier::off, always, "Everything: with --sandbox off a command can do all that you can."},
});

constexpr auto namespace_layers =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"user", "user_namespace"},
                                                                  {"mnt", "mount_namespace"},
                                                                  {"pid", "pid_namespace"},
                                                                  {"net", "network_namespace"},
                                                                  {"ipc", "ipc_namespace"}});

constexpr auto status_layers = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"Seccomp:\t2", "seccomp"},
     {"NoNewPrivs:\t1", "no_new_privileges"},
     {"CapPrm:\t0000000000000000", "no_capabilities"}});

std::vector<std::string> find_layers(const std::string& seen) {
  std::vector<std::string> layers;
  for (const auto& [kind, layer] : namespace_layers) {
    std::array<char, 64> ours{};
    const bool known =
        ::readlink(fmt::format("/proc/self/ns/{}", kind).c_str(), ours.data(), ours.size() - 1) > 0;
    if (known && seen.contains(fmt::format("{}:[", kind)) && !seen.contains(ours.data()))
      layers.emplace_back(layer);
  }
  // Init executes nothing unless it has entered its domain.
  layers.emplace_back("landlock");
  for (const auto& [line, layer] : status_layers) {
    if (seen.contains(line)) layers.emplace_back(layer);
  }
  return layers;
}

}  // namespace

Result<commands::Assessment> RunningCell::probe() const {
  const sandbox::Tier tier = layout.tier;
  const sandbox::Launch trial{.program = layout.shell,
                              .argv = {"sh", "-c", "readlink /proc/$$/ns/*; cat /proc/self/status"},
                              .environment = {"PATH=/usr/bin:/bin"},
                              .streams = {.terminal = sandbox::Terminal::plain}};
  sandbox::Process process = TRY(launch(trial, {}));
  const JobResult result = TRY(run_to_end(process, {}));
  if (result.exit.code != 0 || result.exit.signal != 0) {
    return fail(Code::sandbox_unavailable, "The shell does not run in the sandbox: {}",
                excerpt(result.errors));
  }

  commands::Assessment assessment{.tier = tier};
  if (tier != sandbox::Tier::off) assessment.layers = find_layers(result.output);
  const int abi = sandbox::landlock_abi();
  for (const Gap& gap : tier_gaps) {
    if (gap.tier == tier && abi < gap.until_abi) assessment.not_enforced.emplace_back(gap.what);
  }
  if (abi == 1 && tier != sandbox::Tier::off) {
    assessment.problems.emplace_back(
        "Landlock ABI 1 refuses every rename between folders, which breaks many builds. Use Linux 5.19 or "
        "later.");
  }
  if (tier == sandbox::Tier::landlock) {
    assessment.problems.emplace_back(
        "In the landlock tier commands have no loopback without the network permission, no /tmp (TMPDIR is "
        "set), no terminals but their own, and empty package caches.");
  }
  for (const std::string& cache : cell->empty_caches()) {
    assessment.problems.push_back(
        fmt::format("overlayfs refused {}, so commands start with an empty cache there.", cache));
  }
  for (const std::string& path : layout.missing) {
    assessment.problems.push_back(fmt::format("The allowed path {} does not exist.", path));
  }
  return assessment;
}

}  // namespace cordon::cell
