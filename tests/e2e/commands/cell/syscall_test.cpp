#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

#ifdef __x86_64__
TEST_F(Sandbox, AForeignAbiEndsTheProcess) {
  project.write("x32.c", "#include <unistd.h>\nint main(void) { syscall(0x40000000 | 39); return 0; }\n");
  project.sh("gcc x32.c -o x32");
  expect_stopped("ulimit -c 0; ./x32");
}
#endif

TEST_F(Sandbox, ACommandIsTwoLandlockDomainsDeep) {
  // The kernel stacks at most 16 domains, so counting how many more fit shows those of init and the command.
  const std::string count_room =
      fmt::format(R"(/usr/bin/python3 - <<'END'
import ctypes
libc = ctypes.CDLL(None)
libc.prctl({}, 1, 0, 0, 0)
ruleset = libc.syscall({}, ctypes.byref(ctypes.c_uint64(1)), 8, 0)
print(sum(libc.syscall({}, ruleset, 0) == 0 for _ in range(20)))
END)",
                  PR_SET_NO_NEW_PRIVS, SYS_landlock_create_ruleset, SYS_landlock_restrict_self);
  EXPECT_EQ(project.sh(count_room), "16\n");
  EXPECT_EQ(expect_works(count_room), "14\n");
}

}  // namespace
}  // namespace cordon
