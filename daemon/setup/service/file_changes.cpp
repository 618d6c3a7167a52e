#include "setup/service/file_changes.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdio>
#include <cstdlib>

#include "base/io.h"
#include "base/log.h"
#include "base/path.h"

namespace cordon::service {
namespace {

Result<> replace_file(const std::string& path, const std::string& text, mode_t mode) {
  // systemd skips a name that starts with a dot.
  std::string staged = join_path(parent_path(path), ".cordon-XXXXXX");
  const Fd file(::mkostemp(staged.data(), O_CLOEXEC));
  if (!file) return fail_errno("cannot write {}", path);
  if (write_all(file.get(), text) && ::fchmod(file.get(), mode) == 0 && ::fsync(file.get()) == 0 &&
      ::rename(staged.c_str(), path.c_str()) == 0) {
    return {};
  }
  auto failure = fail_errno("cannot write {}", path);
  ::unlink(staged.c_str());
  return failure;
}

}  // namespace

Result<bool> FileChanges::write(const std::string& path, const std::string& text, mode_t mode) {
  const auto old_text = read_file_at(AT_FDCWD, path, 16 * mib);
  if (!old_text && old_text.error().system_error != ENOENT) return std::unexpected(old_text.error());
  if (old_text && *old_text == text) return false;

  const std::string folder(parent_path(path));
  auto at = new_folders_.begin();
  for (std::string missing = folder; missing != "/" && !path_exists(missing);
       missing = std::string(parent_path(missing))) {
    at = std::next(new_folders_.insert(at, missing));
  }
  TRY(make_private_folders(folder));
  TRY(replace_file(path, text, mode));
  written_.push_back({path, old_text ? std::optional(*old_text) : std::nullopt, mode});
  return true;
}

void FileChanges::take_back() {
  for (const Written& file : written_) {
    Result<> restored;
    if (file.old_text) {
      restored = replace_file(file.path, *file.old_text, file.mode);
    } else if (::unlink(file.path.c_str()) != 0) {
      restored = fail_errno("cannot remove {}", file.path);
    }
    if (!restored) log::warning("{}", restored.error().message);
  }
  // One that has come to hold something else stays.
  for (const std::string& folder : new_folders_) ::rmdir(folder.c_str());
  written_.clear();
  new_folders_.clear();
}

}  // namespace cordon::service
