#include "support/machine.h"

#include <grp.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/path.h"
#include "base/text.h"
#include "support/sanitizer.h"
#include "support/scratch.h"

namespace cordon::support {
namespace {

constexpr uid_t ordinary_id = 61234;

std::string& mutable_programs_folder() {
  static std::string folder = sanitized_programs() != nullptr ? sanitized_programs() : CORDON_BUILD_FOLDER;
  return folder;
}

}  // namespace

const std::string& programs_folder() {
  return mutable_programs_folder();
}

void use_programs_in(std::string folder) {
  mutable_programs_folder() = std::move(folder);
}

std::string cordon_program() {
  return programs_folder() + "/cordon";
}

std::string source_folder() {
  return CORDON_SOURCE_FOLDER;
}

bool on_path(std::string_view program) {
  const char* path = std::getenv("PATH");
  return std::ranges::any_of(split(path != nullptr ? path : "", ':'), [&](std::string_view folder) {
    return ::access(join_path(folder, program).c_str(), X_OK) == 0;
  });
}

int as_ordinary_user(const std::function<int()>& body) {
  namespace fs = std::filesystem;
  if (::geteuid() != 0) return body();

  const Scratch copy;
  fs::permissions(copy.path(), static_cast<fs::perms>(0755));
  for (const auto& entry : fs::directory_iterator(programs_folder())) {
    if (!entry.is_regular_file() || !entry.path().filename().string().starts_with("cordon")) continue;
    const fs::path target = fs::path(copy.path()) / entry.path().filename();
    std::error_code other_filesystem;
    fs::create_hard_link(entry.path(), target, other_filesystem);
    if (other_filesystem) fs::copy_file(entry.path(), target);
  }
  use_programs_in(copy.path());

  const pid_t child = ::fork();
  if (child == 0) {
    // Changing user clears the dumpable flag, which would lock this process out of its own /proc entry.
    const bool dropped = ::setgroups(0, nullptr) == 0 && ::setgid(ordinary_id) == 0 &&
                         ::setuid(ordinary_id) == 0 && ::prctl(PR_SET_DUMPABLE, 1) == 0 && ::chdir("/") == 0;
    std::exit(dropped ? body() : 1);
  }
  int status = 0;
  return child > 0 && ::waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}

}  // namespace cordon::support
