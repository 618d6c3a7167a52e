#include "commands/cell/remedies.h"

#include <fcntl.h>

#include <array>

#include "base/io.h"
#include "base/text.h"
#include "sandbox/cell.h"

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

}  // namespace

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

}  // namespace cordon::cell
