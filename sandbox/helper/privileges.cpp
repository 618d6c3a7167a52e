#include "privileges.h"

#include <linux/capability.h>
#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>

namespace cordon::sandbox {

Result<> forbid_new_privileges() {
  if (::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0) return fail_errno("cannot set no_new_privs");
  return {};
}

Result<> empty_bounding_set() {
  constexpr unsigned long root_is_ordinary =
      SECBIT_NOROOT | SECBIT_NOROOT_LOCKED | SECBIT_NO_CAP_AMBIENT_RAISE | SECBIT_NO_CAP_AMBIENT_RAISE_LOCKED;
  if (::prctl(PR_SET_SECUREBITS, root_is_ordinary, 0, 0, 0) != 0)
    return fail_errno("cannot set the secure bits");
  // EINVAL marks the first capability that this kernel does not have.
  unsigned long capability = 0;
  while (::prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0) ++capability;
  if (errno != EINVAL || capability == 0) return fail_errno("cannot empty the capability bounding set");
  return {};
}

Result<> drop_capabilities() {
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
  if (::syscall(SYS_capset, &header, sets.data()) != 0 || ::syscall(SYS_capget, &header, sets.data()) != 0) {
    return fail_errno("cannot drop capabilities");
  }
  if (std::ranges::any_of(
          sets, [](const auto& set) { return (set.effective | set.permitted | set.inheritable) != 0; })) {
    return fail(Code::sandbox_unavailable, "capabilities remain after dropping them");
  }
  return {};
}

Result<> become_untraceable() {
  if (::prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) return fail_errno("cannot become untraceable");
  return {};
}

}  // namespace cordon::sandbox
