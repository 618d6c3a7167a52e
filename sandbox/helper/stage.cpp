#include "stage.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstdlib>

#include "base/io.h"
#include "base/path.h"
#include "mounts.h"
#include "sandbox/launch.h"
#include "sandbox/root.h"

namespace cordon::sandbox {
namespace {

Result<Fd> mount_tmpfs(int folder, const char* name) {
  const bool made = ::mkdirat(folder, name, 0755) == 0;
  const Fd point = made ? open_beneath(folder, name, O_PATH) : Fd();
  if (!point) return fail_errno("cannot create the stage's {}", name);
  Fd tree = TRY(new_filesystem("tmpfs", {{"mode", "0755"}}, writable_attributes));
  TRY(attach(tree.get(), point.get()));
  return tree;
}

}  // namespace

Result<Stage> Stage::create(const std::string& path) {
  const Fd point = open_without_symlinks(path, O_PATH | O_DIRECTORY);
  if (!point) return fail_errno("cannot open {}", path);
  const Fd top = TRY(new_filesystem("tmpfs", {{"mode", "0700"}}, writable_attributes));
  TRY(attach(top.get(), point.get()));
  // Unbindable, so that a copy of a host folder above the stage leaves it out.
  TRY(change_mount(top.get(), {.propagation = MS_UNBINDABLE}));

  Stage stage;
  stage.parts_ = TRY(mount_tmpfs(top.get(), "parts"));
  stage.root_ = TRY(mount_tmpfs(top.get(), "root"));
  const auto in_root = [](std::string_view inner) { return std::string(inner.substr(1)); };
  if (::mkdirat(stage.root(), "proc", 0555) != 0 ||
      ::mkdirat(stage.root(), in_root(parent_path(door_path)).c_str(), 0755) != 0 ||
      ::mkdirat(stage.root(), in_root(private_folder_path).c_str(), 0) != 0 ||
      ::mknodat(stage.root(), in_root(door_path).c_str(), S_IFREG, 0) != 0 ||
      ::mkdirat(stage.parts_.get(), "hidden-folder", 0) != 0 ||
      ::mknodat(stage.parts_.get(), "hidden-file", S_IFREG, 0) != 0) {
    return fail_errno("cannot fill the stage");
  }
  return stage;
}

Result<Stage> Stage::open(const std::string& path) {
  Stage stage;
  stage.parts_ = open_without_symlinks(path + "/parts", O_PATH | O_DIRECTORY);
  stage.root_ = open_without_symlinks(path + "/root", O_PATH | O_DIRECTORY);
  if (!stage.parts_ || !stage.root_) {
    return std::unexpected(Error{Code::sandbox_unavailable, fmt::format("{} was removed", path), ESTALE});
  }
  return stage;
}

Fd Stage::open_in_root(const std::string& path) const {
  return open_beneath(root(), std::string(relative_to(path, "/")), O_PATH | O_NOFOLLOW);
}

/// Every init of the cell uses the stage, so a count would not do.
const char* Stage::new_name() {
  uint64_t number = 0;
  ::arc4random_buf(&number, sizeof number);
  return made_.emplace_back(fmt::format("{:x}", number)).c_str();
}

Result<Fd> Stage::clone_newest(uint64_t attributes) const {
  const Fd made = open_beneath(parts_.get(), made_.back(), O_PATH | O_NOFOLLOW);
  if (!made) return fail_errno("cannot open a file on the stage");
  return clone_tree(made.get(), attributes);
}

Result<Fd> Stage::make_text(std::string_view text, mode_t mode) {
  const Fd file = open_beneath(parts_.get(), new_name(), O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file) return fail_errno("cannot create a file on the stage");
  TRY(write_all(file.get(), text));
  return clone_tree(file.get(), read_only_attributes);
}

Result<Fd> Stage::make_symlink(const std::string& target) {
  if (::symlinkat(target.c_str(), parts_.get(), new_name()) != 0)
    return fail_errno("cannot create a symlink on the stage");
  return clone_newest(read_only_attributes);
}

Result<std::pair<Fd, Fd>> Stage::make_socket() {
  Fd listener(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  std::string_view(new_name()).copy(address.sun_path, sizeof address.sun_path - 1);
  if (!listener || ::fchdir(parts_.get()) != 0 ||
      ::bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(listener.get(), SOMAXCONN) != 0) {
    return fail_errno("cannot open a socket on the stage");
  }
  Fd tree = TRY(clone_newest(read_only_attributes));
  return std::pair(std::move(listener), std::move(tree));
}

void Stage::tidy() {
  for (const std::string& name : std::exchange(made_, {})) ::unlinkat(parts_.get(), name.c_str(), 0);
}

Result<Fd> Stage::make_cover(bool as_folder) const {
  const Fd cover = open_beneath(parts_.get(), as_folder ? "hidden-folder" : "hidden-file", O_PATH);
  if (!cover) return fail_errno("cannot open the stage's cover");
  return clone_tree(cover.get(), read_only_attributes);
}

bool Stage::has_made(int file) const {
  struct stat own{};
  struct stat status{};
  return ::fstat(parts_.get(), &own) == 0 && ::fstat(file, &status) == 0 && own.st_dev == status.st_dev;
}

Result<Fd> Stage::hide(int target) const {
  Fd tree = TRY(make_cover(is_folder(target)));
  TRY(attach(tree.get(), target));
  return tree;
}

}  // namespace cordon::sandbox
