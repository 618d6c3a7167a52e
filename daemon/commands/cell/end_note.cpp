#include "commands/cell/end_note.h"

#include <unistd.h>

#include <chrono>
#include <tuple>

namespace cordon::cell {

Result<FileLock> make_end_note(const std::string& path) {
  // The last daemon's broker may still hold the old one.
  if (::unlink(path.c_str()) != 0 && errno != ENOENT) return fail_errno("cannot replace {}", path);
  return FileLock::on_file(path, {.timeout = no_wait});
}

void write_end_note(Fd note) {
  // Unlike a write, this works on a full disk.
  std::ignore = ::ftruncate(note.get(), 1);
}

Result<bool> await_end_note(const std::string& path) {
  const FileLock note = TRY(FileLock::on_file(path, {.timeout = std::chrono::seconds(10)}));
  return ::lseek(note.fd(), 0, SEEK_END) > 0;
}

}  // namespace cordon::cell
