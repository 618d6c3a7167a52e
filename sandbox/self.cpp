#include "sandbox/self.h"

#include <fcntl.h>
#include <link.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <set>
#include <string_view>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/cell.h"
#include "sandbox/ruleset.h"
#include "sandbox/self_filter.h"

namespace cordon::sandbox {
namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool has_sanitizer = true;
#elif defined(__has_feature)
constexpr bool has_sanitizer = __has_feature(address_sanitizer) + __has_feature(thread_sanitizer) > 0;
#else
constexpr bool has_sanitizer = false;
#endif

/// ABI 1 refuses every rename between folders, which a patch needs.
constexpr int first_usable_abi = 2;

/// What older kernels cannot enforce, each with the first Landlock ABI that can.
constexpr auto daemon_lacks = std::to_array<std::pair<int, std::string_view>>({
    {first_usable_abi, "The daemon itself can read and write all your files (Landlock ABI 2)."},
    {3, "The daemon itself can empty your files (Landlock ABI 3)."},
    {6, "The daemon itself can signal your other processes (Landlock ABI 6)."},
});

/// What root needs to patch the files of several owners, and to listen on port 443.
constexpr uint32_t kept_capabilities = CAP_TO_MASK(CAP_CHOWN) | CAP_TO_MASK(CAP_DAC_OVERRIDE) |
                                       CAP_TO_MASK(CAP_FOWNER) | CAP_TO_MASK(CAP_FSETID) |
                                       CAP_TO_MASK(CAP_NET_BIND_SERVICE);

/// Libraries, character sets and time zones, the resolver's and OpenSSL's files, and facts about the machine.
/// Landlock keeps the memory, environment and descriptors of other processes in /proc closed.
constexpr auto system_reads = std::to_array<const char*>(
    {"/usr", "/lib", "/lib64", "/etc", "/nix/store", "/var/lib/ca-certificates", "/run/systemd/resolve",
     "/run/resolvconf", "/proc", "/proc/self/exe", "/sys/devices/system/cpu", "/dev/null", "/dev/urandom"});

uint64_t rights_for(PathRule::Access access) {
  switch (access) {
    case PathRule::Access::list:
      return LANDLOCK_ACCESS_FS_READ_DIR;
    case PathRule::Access::read:
      return LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_READ_FILE;
    case PathRule::Access::write:
      return ~(LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK |
               access_ioctl_device | access_resolve_unix);
    case PathRule::Access::send:
      return access_resolve_unix;
  }
  return 0;
}

Result<Fd> make_own_ruleset(const std::vector<PathRule>& rules) {
  const bool uses_abstract = std::ranges::count(rules, "@", &PathRule::path) > 0;
  Ruleset ruleset = TRY(Ruleset::create(scope_signal | (uses_abstract ? 0 : scope_abstract_unix_socket)));
  for (const PathRule& rule : rules) {
    if (!rule.path.starts_with('/')) continue;
    const Fd target(::open(rule.path.c_str(), O_PATH | O_CLOEXEC));
    if (target) {
      TRY(ruleset.allow(target.get(), rights_for(rule.access)));
    } else if (errno != ENOENT && errno != ENOTDIR && errno != EACCES && errno != ELOOP) {
      return fail_errno("cannot open {}", rule.path);
    }
  }
  return ruleset.release();
}

/// The steps that the kernel applies to one thread only. Gives an errno, and is safe in a signal handler.
int restrict_thread(int ruleset) {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || ::syscall(SYS_capget, &header, sets.data()) != 0)
    return errno;
  const uint32_t kept = sets[0].effective & kept_capabilities;
  sets = {{{.effective = kept, .permitted = kept}}};
  if (::syscall(SYS_capset, &header, sets.data()) != 0) return errno;
  return ruleset < 0 || enter_domain(ruleset) ? 0 : errno;
}

constexpr int no_answer = -1;
std::atomic<int> ruleset_for_threads{-1};
std::atomic<int> threads_answer{no_answer};

void on_order_to_restrict(int /*signal*/) {
  const int saved = errno;
  threads_answer = restrict_thread(ruleset_for_threads);
  errno = saved;
}

Result<> restrict_other_thread(pid_t thread) {
  constexpr int max_waits = 100'000;
  threads_answer = no_answer;
  ::tgkill(::getpid(), thread, SIGRTMIN);
  for (int waits = 0; threads_answer == no_answer && ::tgkill(::getpid(), thread, 0) == 0; ++waits) {
    if (waits == max_waits) return fail(Code::sandbox_unavailable, "a thread does not answer");
    ::usleep(100);
  }
  if (threads_answer > 0) return std::unexpected(system_error(threads_answer, "cannot restrict a thread"));
  return {};
}

/// Other threads exist at this point only where the client chose the workspace, since the transport then had
/// to start first. Before ABI 8 Landlock can restrict only the calling thread, so each thread is sent a
/// signal and restricts itself in the handler.
Result<> restrict_other_threads(int ruleset) {
  const Fd tasks(::open("/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!tasks) return fail_errno("cannot list the threads");
  ruleset_for_threads = ruleset;
  std::signal(SIGRTMIN, on_order_to_restrict);
  std::set<pid_t> done{::gettid()};
  // A thread may start another before its turn comes.
  for (size_t known = 0; std::exchange(known, done.size()) != done.size();) {
    const std::vector<std::string> names = TRY(list_names(tasks.get()));
    for (const std::string& name : names) {
      const pid_t thread = parse_integer<pid_t>(name).value_or(0);
      if (done.insert(thread).second) TRY(restrict_other_thread(thread));
    }
  }
  return {};
}

}  // namespace

std::vector<PathRule> system_rules(const std::string& home) {
  std::set<std::string> targets(system_reads.begin(), system_reads.end());
  for (const char* variable : {"SSL_CERT_FILE", "SSL_CERT_DIR", "OPENSSL_CONF"}) {
    if (const char* value = std::getenv(variable)) targets.insert(real_path(value).value_or(""));
  }
  // The file is often a link to one that gets replaced.
  if (const auto resolver = real_path("/etc/resolv.conf"))
    targets.emplace(parent_path(*resolver) == "/run" ? *resolver : parent_path(*resolver));
  // libcurl is loaded late, from where the other libraries came.
  ::dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        static_cast<std::set<std::string>*>(found)->emplace(parent_path(library->dlpi_name));
        return 0;
      },
      &targets);
  std::vector<PathRule> rules;
  for (const std::string& path : targets) {
    if (path.starts_with('/') && !is_within(home, path)) rules.push_back({PathRule::Access::read, path});
  }
  return rules;
}

Result<SelfConfinement> confine_self(const std::vector<PathRule>& rules) {
  const int abi = landlock_abi();
  SelfConfinement result;
  for (const auto& [until_abi, lack] : daemon_lacks) {
    if (abi < until_abi) result.not_enforced.emplace_back(lack);
  }
  Fd ruleset;
  if (abi >= first_usable_abi) {
    ruleset = TRY(make_own_ruleset(rules));
    result.layers.emplace_back("daemon_landlock");
  }
  // A sanitizer has a thread that takes no signal, and starts a process that traces this one.
  if (!has_sanitizer) TRY(restrict_other_threads(ruleset.get()));
  if (const int error = restrict_thread(ruleset.get()); error != 0)
    return std::unexpected(system_error(error, "cannot restrict the main thread"));
  if (has_sanitizer) {
    result.not_enforced.emplace_back(
        "This build has a sanitizer, so the daemon itself has no seccomp filter.");
    return result;
  }
  // Its memory holds tokens. This keeps them from the user's other processes, and out of a core dump.
  if (::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return fail_errno("cannot become untraceable");
  TRY(install_own_filter());
  result.layers.emplace_back("daemon_seccomp");
  return result;
}

}  // namespace cordon::sandbox
