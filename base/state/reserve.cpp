#include "base/state/reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/io.h"

namespace cordon::state {
namespace {

constexpr uint64_t reserve_bytes = 4 * mib;

std::string reserve_path(const std::string& state_root) {
  return state_root + "/reserve";
}

}  // namespace

Space space_at(const std::string& path) {
  struct statvfs status{};
  if (::statvfs(path.c_str(), &status) != 0) return {};
  return {(::geteuid() == 0 ? status.f_bfree : status.f_bavail) * status.f_frsize,
          status.f_blocks * status.f_frsize};
}

void keep_reserve(const std::string& state_root) {
  const Space space = space_at(state_root);
  if (space.total > 0 && space.free < reserve_bytes / 4) spend_reserve(state_root);
  if (space.free < 3 * reserve_bytes) return;
  const Fd file(::open(reserve_path(state_root).c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (file) ::fallocate(file.get(), 0, 0, reserve_bytes);
}

bool spend_reserve(const std::string& state_root) {
  return ::unlink(reserve_path(state_root).c_str()) == 0;
}

}  // namespace cordon::state
