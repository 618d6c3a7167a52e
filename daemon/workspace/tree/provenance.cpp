#include "workspace/tree/provenance.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "workspace/tree/entry.h"

namespace cordon::tree {

std::string Provenance::file_for(Fact fact, std::string_view path) const {
  constexpr std::array names{"approved", "own", "put-back"};
  return fmt::format("{}/{}-{}", folder_, names.at(static_cast<size_t>(fact)), sha256_hex(path));
}

/// Inode numbers are used again, so the time of birth is part of the name.
std::string Provenance::file_for_made(const std::string& dot_git) const {
  struct statx status{};
  if (::statx(AT_FDCWD, dot_git.c_str(), AT_SYMLINK_NOFOLLOW, STATX_INO | STATX_BTIME, &status) != 0)
    return "";
  return fmt::format("{}/made-{}-{}.{}", folder_, status.stx_ino, status.stx_btime.tv_sec,
                     status.stx_btime.tv_nsec);
}

Result<> Provenance::create(const std::string& file) const {
  TRY(make_private_folders(std::string(parent_path(file))));
  if (!Fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)))
    return fail_errno("cannot write to {}", folder_);
  return {};
}

Result<> Provenance::note(Fact fact, std::string_view path, std::string_view bytes) const {
  return create(join_path(file_for(fact, path), sha256_hex(bytes)));
}

bool Provenance::knows(Fact fact, std::string_view path, std::string_view bytes) const {
  return path_exists(join_path(file_for(fact, path), sha256_hex(bytes)));
}

bool Provenance::has_just_noted(Fact fact, std::string_view path, std::string_view bytes) const {
  return !Stamp::at(join_path(file_for(fact, path), sha256_hex(bytes))).is_settled();
}

bool Provenance::knows_any(Fact fact, std::string_view path) const {
  return path_exists(file_for(fact, path));
}

Result<> Provenance::note_made(const std::string& dot_git) const {
  const std::string file = file_for_made(dot_git);
  return file.empty() ? Result<>() : create(file);
}

bool Provenance::is_made(const std::string& dot_git) const {
  return path_exists(file_for_made(dot_git));
}

}  // namespace cordon::tree
