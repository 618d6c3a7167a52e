#include "commands/cell/home_copies.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "sandbox/root.h"

namespace cordon::cell {
namespace {

/// The hash tells a copy that is as Cordon left it.
std::string with_copy_mark(std::string_view name, std::string_view text) {
  const std::string mark = "Cordon's copy of the user's registries. It is renewed unless you edit it. " +
                           sha256_hex(text).substr(0, 12);
  return fmt::format("{}\n{}", name.ends_with(".xml") ? "<!-- " + mark + " -->" : "# " + mark, text);
}

Fd open_folder_in_home(const std::string& home, std::string_view path, bool may_create) {
  Fd folder(::open(home.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  for (const std::string_view part : path_components(path)) {
    const std::string name(part);
    if (may_create) ::mkdirat(folder.get(), name.c_str(), 0700);
    folder = sandbox::open_beneath(folder.get(), name, O_PATH | O_DIRECTORY);
  }
  return folder;
}

}  // namespace

void renew_home_copies(const std::string& home, const std::vector<OwnFile>& copies) {
  for (const OwnFile& copy : copies) {
    const Fd folder = open_folder_in_home(home, parent_path(copy.path), !copy.text.empty());
    const std::string name(base_name(copy.path));
    if (const Fd old = sandbox::open_beneath(folder.get(), name, O_RDONLY | O_NONBLOCK)) {
      const std::string whole = read_all(old.get(), mib).value_or("");
      const std::string_view text = std::string_view(whole).substr(whole.find('\n') + 1);
      if (text == copy.text || whole != with_copy_mark(name, text)) continue;
      ::unlinkat(folder.get(), name.c_str(), 0);
    }
    if (copy.text.empty()) continue;
    // A command may have put anything in the way, and that must not keep the next from starting.
    if (const Fd file = sandbox::open_beneath(folder.get(), name, O_WRONLY | O_CREAT | O_EXCL, 0600))
      std::ignore = write_all(file.get(), with_copy_mark(name, copy.text));
  }
}

}  // namespace cordon::cell
