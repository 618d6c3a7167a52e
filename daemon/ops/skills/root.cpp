#include "ops/skills/root.h"

#include <fcntl.h>

#include <algorithm>

#include "base/io.h"
#include "base/path.h"
#include "policy/path_classes.h"

namespace cordon::skills {
namespace {

/// The same failure, in words that name no path.
std::unexpected<Error> without_path(const Error& error, std::string_view boundary = "its root") {
  if (error.code == Code::symlink_escape)
    return fail(error.code, "It is, or passes through, a symlink that leaves {}.", boundary);
  if (error.system_error != 0) {
    Error plain = system_error(error.system_error, "It cannot be read");
    plain.message += '.';
    return std::unexpected(std::move(plain));
  }
  switch (error.code) {
    case Code::not_found:
      return fail(error.code, "It leads into a symlink loop.");
    case Code::permission_required:
      return fail(Code::permission_denied, "It is a secret file.");
    case Code::permission_denied:
      return fail(error.code, "It is Git's own data.");
    case Code::not_a_directory:
    case Code::not_a_file:
      return fail(error.code, "It is not a folder.");
    default:
      return fail(error.code, "It cannot be read.");
  }
}

}  // namespace

Result<Root> Root::in_workspace(const workspace::Workspace& workspace, const workspace::Path& path) {
  const auto folder = workspace.open_folder(path);
  if (!folder) return without_path(folder.error(), "the workspace");
  auto root = sandbox::Root::open(join_path(workspace.path(), folder->resolved));
  if (!root) return without_path(root.error());
  return Root(std::move(*root), path.str(), folder->resolved);
}

Result<Root> Root::outside(const std::string& real_path, std::string label) {
  auto root = sandbox::Root::open(real_path);
  if (root) return Root(std::move(*root), std::move(label), std::nullopt);
  if (root.error().system_error != EACCES) return without_path(root.error());
  return fail(Code::permission_denied,
              "It cannot be read. If it was made or replaced after Cordon started, restart Cordon.");
}

Result<workspace::Opened> Root::open(const std::string& path) const {
  // O_PATH opens nothing yet, so a FIFO or a device is turned away untouched.
  auto found = root_.open_following(path, O_PATH);
  if (!found) return without_path(found.error());
  if (std::ranges::any_of(path_components(found->resolved), policy::is_dot_git))
    return without_path({Code::permission_denied});
  workspace::Opened opened{.resolved = std::move(found->resolved)};
  if (::fstat(found->fd.get(), &opened.status) != 0) return without_path({.system_error = errno});
  if (!S_ISREG(opened.status.st_mode) && !S_ISDIR(opened.status.st_mode))
    return fail(Code::not_a_file, "It is a FIFO, a socket or a device.");
  const std::string same_file = fmt::format("/proc/self/fd/{}", found->fd.get());
  opened.fd = Fd(::open(same_file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!opened.fd) return without_path({.system_error = errno});
  return opened;
}

Result<std::vector<std::string>> Root::list(const workspace::Opened& folder) {
  auto names = list_names(folder.fd.get());
  if (!names) return without_path(names.error());
  std::ranges::sort(*names);
  return names;
}

Result<std::string> Root::read(const workspace::Opened& file, size_t limit,
                               const workspace::ReadCheck& read_check) const {
  if (S_ISDIR(file.status.st_mode)) return fail(Code::is_directory, "It is a folder.");
  if (place_) {
    const Result<> checked = read_check(join_path(*place_, file.resolved), file.fd.get());
    if (!checked) return without_path(checked.error());
  }
  const auto too_large = [&] {
    return fail(Code::output_too_large, "It is larger than {} KiB.", limit / kib);
  };
  if (static_cast<size_t>(file.status.st_size) > limit) return too_large();
  auto bytes = read_all(file.fd.get(), limit);
  if (!bytes) return bytes.error().code == Code::output_too_large ? too_large() : without_path(bytes.error());
  const policy::Secrecy secrecy = place_ ? policy::Secrecy::none : policy::secrecy_of(file.resolved);
  if (policy::is_secret_content(secrecy, *bytes)) return without_path({Code::permission_required});
  return bytes;
}

}  // namespace cordon::skills
