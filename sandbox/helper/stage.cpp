#include "stage.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/path.h"
#include "mounts.h"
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
  if (::mkdirat(stage.root(), "proc", 0555) != 0 || ::mkdirat(stage.parts_.get(), "hidden-folder", 0) != 0 ||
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

Result<Fd> Stage::make_text(std::string_view text) {
  const std::string name = fmt::format("text-{}", texts_++);
  Fd file = open_beneath(parts_.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0555);
  if (!file) return fail_errno("cannot create a file on the stage");
  TRY(write_all(file.get(), text));
  return clone_tree(file.get(), read_only_attributes);
}

Result<Fd> Stage::hide(int target) const {
  const Fd cover = open_beneath(parts_.get(), is_folder(target) ? "hidden-folder" : "hidden-file", O_PATH);
  if (!cover) return fail_errno("cannot open the stage's cover");
  Fd tree = TRY(clone_tree(cover.get(), read_only_attributes));
  TRY(attach(tree.get(), target));
  return tree;
}

}  // namespace cordon::sandbox
