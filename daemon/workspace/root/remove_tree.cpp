#include "workspace/root/remove_tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::workspace {

Result<> remove_tree(int folder, const std::string& name, int depth) {
  // Each level holds a descriptor.
  constexpr int max_tree_depth = 256;
  if (::unlinkat(folder, name.c_str(), 0) == 0 || errno == ENOENT) return {};
  if (errno != EISDIR) return fail_errno("cannot remove {}", excerpt(name));
  const Fd inner = sandbox::open_beneath(folder, name, O_PATH | O_DIRECTORY);
  struct stat above{};
  struct stat status{};
  if (!inner || ::fstat(folder, &above) != 0 || ::fstat(inner.get(), &status) != 0)
    return fail_errno("cannot open {}", excerpt(name));
  if (depth == max_tree_depth || status.st_dev != above.st_dev)
    return fail(Code::permission_denied, "cannot remove {}: it is a mount, or nested too deeply",
                excerpt(name));
  // Some tools leave their caches read-only. If this fails, so does the next step.
  if ((status.st_mode & S_IRWXU) != S_IRWXU)
    ::chmod(fmt::format("/proc/self/fd/{}", inner.get()).c_str(), S_IRWXU);
  const std::vector<std::string> names = TRY(list_names(inner.get()));
  for (const std::string& entry : names) TRY(remove_tree(inner.get(), entry, depth + 1));
  if (::unlinkat(folder, name.c_str(), AT_REMOVEDIR) != 0)
    return fail_errno("cannot remove {}", excerpt(name));
  return {};
}

}  // namespace cordon::workspace
