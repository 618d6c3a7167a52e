#include <sys/syscall.h>

#include "support/sandbox_fixture.h"

namespace cordon {
namespace {

/// Runs Python lines that have `openat2(path, flags, mode, resolve, folder)`, which gives a descriptor or the
/// name of an error.
std::string with_openat2(std::string_view lines) {
  return fmt::format(R"(/usr/bin/python3 - <<'END'
import ctypes, errno, fcntl, os, struct, threading
os.closerange(3, 64)
libc = ctypes.CDLL(None, use_errno=True)
def openat2(path, flags=0, mode=0, resolve=0, folder=-100, how=None):
    how = how or struct.pack("QQQ", flags, mode, resolve)
    fd = libc.syscall(ctypes.c_long({}), ctypes.c_long(folder), path.encode(), how, ctypes.c_long(len(how)))
    return fd if fd >= 0 else errno.errorcode[ctypes.get_errno()]
{}
END)",
                     SYS_openat2, lines);
}

class RootCalls : public Sandbox {
 protected:
  void expect_same_as_outside(const std::string& script) {
    const std::string in_new_folder = "rm -rf trial; mkdir trial; cd trial\n" + script;
    EXPECT_EQ(expect_works(in_new_folder), project.sh(in_new_folder));
  }

  std::string setid_files() { return project.sh("find . -type f -perm /6000"); }
};

TEST_F(RootCalls, ChmodAndCpWorkInASetgidFolder) {
  expect_same_as_outside(R"(chmod g+s .; mkdir -p a/b; touch a/b/file; ln -s a link
chmod -R go-rx a; chmod 750 link; cp -a a copy; install -d -m 2775 made; mkdir -m 2770 shared
/usr/bin/python3 -c 'import os
os.chmod("a/b", 0o2711, follow_symlinks=False); os.fchmod(os.open("copy", os.O_RDONLY), 0o2701)'
find . -printf '%p %m\n' | sort)");
}

TEST_F(RootCalls, Openat2DoesWhatItDoesOutside) {
  expect_same_as_outside(with_openat2(R"(BENEATH, IN_ROOT, NO_SYMLINKS = 8, 16, 4
os.mkdir("sub"); os.symlink("..", "sub/up"); os.umask(0o027)
sub = openat2("sub", os.O_PATH | os.O_DIRECTORY, resolve=BENEATH)
made = openat2("file", os.O_CREAT | os.O_EXCL | os.O_WRONLY | os.O_APPEND, 0o666, BENEATH, sub)
os.write(made, b"text")
print(sub, made, oct(os.stat("file", dir_fd=sub).st_mode), os.get_blocking(made), os.get_inheritable(made),
      fcntl.fcntl(made, fcntl.F_GETFL) & os.O_APPEND)
os.chdir("sub")
read = openat2("file", os.O_CLOEXEC)
print(os.read(read, 9), os.get_inheritable(read), os.read(openat2("/file", resolve=IN_ROOT, folder=sub), 9))
print(openat2("file", os.O_CREAT | os.O_EXCL, 0o600), openat2("missing"), openat2("up", resolve=BENEATH),
      openat2("up", resolve=NO_SYMLINKS), openat2("file", folder=99), openat2("file", mode=0o600),
      openat2("/dev/null", os.O_WRONLY, folder=99), openat2("file", how=bytes(8)),
      openat2("file", how=bytes(24) + b"x"), openat2("x" * 5000)))"));
}

TEST_F(RootCalls, ReachNothingThatTheCommandCannot) {
  project.write(".env", "KEY=made-up\n");
  project.commit_all();
  project.write(".env", "KEY=other\n");
  for (const char* call : {"openat2('.env')", "openat2('.git/config', os.O_WRONLY)"})
    expect_stopped(with_openat2(fmt::format("assert isinstance({}, int)", call)));
  expect_stopped("chmod g+s .git");
  EXPECT_EQ(expect_works(with_openat2(R"(init = os.getsid(0)
names = ["environ", "mem", "syscall"] + [f"fd/{n}" for n in range(64)]
print([name for name in names if isinstance(openat2(f"/proc/{init}/{name}"), int)]))")),
            "[]\n");
}

TEST_F(RootCalls, LeaveNoSetidFileWhateverChangesMeanwhile) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root's commands are kept from these modes";
  // A second thread keeps changing the mode in memory, and what the name leads to.
  const std::string race = with_openat2(R"(how = ctypes.create_string_buffer(24)
os.makedirs("folder", exist_ok=True); open("file", "w").close()
done = False
def meddle():
    while not done:
        for mode, target in (0o6755, "file"), (0o755, "folder"):
            how.raw = struct.pack("QQQ", os.O_CREAT, mode, 0)
            os.symlink(target, "next"); os.rename("next", "link")
thread = threading.Thread(target=meddle); thread.start()
for n in range(2000):
    if isinstance(fd := openat2(f"made{n}", how=how), int): os.close(fd)
    libc.chmod(b"link", 0o6755)
done = True; thread.join()
openat2("plain", os.O_CREAT, 0o4755))");
  expect_works(race);
  EXPECT_EQ(setid_files(), "");
  project.sh(race);
  EXPECT_NE(setid_files(), "");
}

TEST_F(RootCalls, AreRefusedWhereCordonsParentHoldsTheListener) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root's commands need a listener";
  project.write("listen.c", R"(#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int count, char** words) {
  struct sock_filter allow = BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW);
  struct sock_fprog filter = {1, &allow};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  long listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
  return listener < 0 || dup2(listener, 90) < 0 || execv(words[1], words + 1);
})");
  project.sh("gcc listen.c -o listen; touch file");
  daemon.emplace(project, std::vector<std::string>{},
                 std::vector<std::string>{project.path("listen"), support::cordon_program()});
  EXPECT_EQ(expect_works(with_openat2("print(openat2('made', os.O_CREAT, 0o4755))")), "ENOSYS\n");
  expect_stopped("chmod u+s file");
}

}  // namespace
}  // namespace cordon
