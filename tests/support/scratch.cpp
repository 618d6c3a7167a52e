#include "support/scratch.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdlib>
#include <filesystem>
#include <stdexcept>

#include "base/io.h"

namespace cordon::support {
namespace {

/// Tests and overlayfs both leave folders that their owner cannot enter.
void unlock_folders(const std::filesystem::path& folder) {
  ::chmod(folder.c_str(), 0700);
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (!entry.is_symlink(ignored) && entry.is_directory(ignored)) unlock_folders(entry.path());
  }
}

}  // namespace

Scratch::Scratch()
    : path_(std::filesystem::canonical(std::filesystem::temp_directory_path()) / "cordon-test-XXXXXX") {
  if (::mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
}

Scratch::~Scratch() {
  unlock_folders(path_);
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void write_file(const std::string& path, std::string_view bytes, mode_t mode) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode));
  if (!file || !write_all(file.get(), bytes) || ::fchmod(file.get(), mode) != 0) {
    throw std::runtime_error("cannot write " + path);
  }
}

std::string read_file(const std::string& path) {
  auto bytes = read_file_at(AT_FDCWD, path, 1024 * mib);
  if (!bytes) throw std::runtime_error(bytes.error().message);
  return std::move(*bytes);
}

bool exists(const std::string& path) {
  struct stat status{};
  return ::lstat(path.c_str(), &status) == 0;
}

}  // namespace cordon::support
