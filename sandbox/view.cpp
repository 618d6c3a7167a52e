#include "sandbox/view.h"

#include "base/path.h"
#include "base/text.h"

namespace cordon::sandbox {

bool is_writable(Mount::Kind kind) {
  using enum Mount::Kind;
  return kind == writable || kind == private_folder || kind == copy_on_write || kind == scratch;
}

const Mount* find_enclosing(const View& view, const std::string& path) {
  const Mount* innermost = nullptr;
  for (const Mount& mount : view) {
    if (mount.target == path || !is_within(path, mount.target)) continue;
    if (innermost == nullptr || mount.target.size() > innermost->target.size()) innermost = &mount;
  }
  return innermost;
}

Result<> check_view(const View& view) {
  std::string_view previous = "/";
  for (const Mount& mount : view) {
    const std::string& target = mount.target;
    if (!target.starts_with('/') || target != normalize_path(target) || target.contains('\0') ||
        target <= previous || is_within(target, "/proc")) {
      return fail(Code::sandbox_unavailable, "{} cannot be mounted in the sandbox.", excerpt(target));
    }
    previous = target;
  }
  return {};
}

}  // namespace cordon::sandbox
