#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace cordon::support {

/// A new temporary folder, removed with all that it holds.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// Writes a file, creating its folders. These helpers throw on failure, which fails the test.
void write_file(const std::string& path, std::string_view bytes, mode_t mode = 0644);
std::string read_file(const std::string& path);
/// True for a dangling symlink too.
bool exists(const std::string& path);

}  // namespace cordon::support
