#include "commands/cell/slot.h"

#include <fcntl.h>

#include <filesystem>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"

namespace cordon::cell {
namespace {

std::unexpected<Error> unwritable_cache(const Error& cause) {
  return fail(Code::runtime_dir_unwritable,
              "The sandbox has no home folder: {}. Point XDG_CACHE_HOME at a folder that you can write.",
              cause.message);
}

/// A command can leave a folder that cannot be removed, so each cell's run folder has a new name.
void remove_run_folders(const std::string& slot_folder) {
  std::error_code ignored;
  std::filesystem::remove_all(slot_folder + "/run", ignored);
}

Result<> write_own_file(const std::string& path, const OwnFile& file) {
  TRY(make_private_folders(std::string(parent_path(path))));
  if (file.is_symlink) {
    if (::symlink(file.text.c_str(), path.c_str()) != 0) return fail_errno("cannot create {}", path);
    return {};
  }
  const Fd fd(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500));
  if (!fd) return fail_errno("cannot create {}", path);
  return write_all(fd.get(), file.text);
}

Result<> create_files(const sandbox::View& view, const std::string& own_folder,
                      const std::vector<OwnFile>& files) {
  for (const sandbox::Mount& mount : view) {
    if (mount.kind == sandbox::Mount::Kind::private_folder) TRY(make_private_folders(mount.source));
    if (mount.kind != sandbox::Mount::Kind::copy_on_write) continue;
    for (const char* part : {"changes", "work", "alone"})
      TRY(make_private_folders(join_path(mount.layer, part)));
  }
  for (const OwnFile& file : files) TRY(write_own_file(join_path(own_folder, file.path), file));
  return {};
}

}  // namespace

Result<Slot> Slot::take(const std::string& cache_folder) {
  constexpr int max_slots = 1024;
  for (int number = 0; number < max_slots; ++number) {
    std::string folder = fmt::format("{}/slots/{}", cache_folder, number);
    if (const auto made = make_private_folders(folder + "/stage"); !made)
      return unwritable_cache(made.error());
    auto lock = FileLock::on_folder(folder, {.timeout = no_wait});
    if (lock) return Slot(std::move(folder), std::move(*lock));
    if (!is_busy(lock.error())) return unwritable_cache(lock.error());
  }
  return fail(Code::runtime_dir_unwritable, "{} daemons already serve this workspace.", max_slots);
}

Slot::Slot(std::string folder, FileLock lock)
    : folder_(std::move(folder)), run_folder_(folder_ + "/run/" + random_hex(4)), lock_(std::move(lock)) {
  remove_run_folders(folder_);
}

Slot::~Slot() {
  // If the cache was deleted meanwhile, the same path may be another cell's slot by now.
  if (lock_ && path_exists(run_folder_)) remove_run_folders(folder_);
}

Result<> Slot::populate(const sandbox::View& view, const std::string& own_folder,
                        const std::vector<OwnFile>& files) {
  const auto made = create_files(view, own_folder, files);
  if (!made) return unwritable_cache(made.error());
  return {};
}

}  // namespace cordon::cell
