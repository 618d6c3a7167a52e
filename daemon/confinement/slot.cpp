#include "confinement/slot.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/io.h"
#include "base/path.h"

namespace cordon::confinement {
namespace {

Result<> make_slot_folders(const std::string& folder, sandbox::View& view) {
  for (sandbox::Mount& mount : view) {
    if (mount.kind == sandbox::Mount::Kind::private_folder) TRY(make_private_folders(mount.source));
    if (mount.kind != sandbox::Mount::Kind::copy_on_write) continue;
    mount.layer = join_path(folder, mount.layer);
    for (const char* part : {"changes", "work", "alone"})
      TRY(make_private_folders(join_path(mount.layer, part)));
  }
  return make_private_folders(folder + "/stage");
}

Result<Slot> lock_free_slot(const std::string& cache_folder, sandbox::View& view) {
  constexpr int max_slots = 1024;
  for (int number = 0; number < max_slots; ++number) {
    const std::string folder = fmt::format("{}/slots/{}", cache_folder, number);
    TRY(make_private_folders(folder));
    Fd lock(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) == 0) {
      TRY(make_slot_folders(folder, view));
      return Slot{folder + "/stage", std::move(lock)};
    }
    if (errno != EWOULDBLOCK) return fail_errno("cannot lock {}", folder);
  }
  return fail(Code::runtime_dir_unwritable, "{} daemons already serve this workspace", max_slots);
}

}  // namespace

Result<Slot> take_slot(const std::string& cache_folder, sandbox::View& view) {
  auto slot = lock_free_slot(cache_folder, view);
  if (slot) return slot;
  return fail(Code::runtime_dir_unwritable,
              "The sandbox has no home folder: {}. Point XDG_CACHE_HOME at a folder that you can write.",
              slot.error().message);
}

}  // namespace cordon::confinement
