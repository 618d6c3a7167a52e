#include "commands/cell/programs.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/path.h"

namespace cordon::cell {

Programs Programs::open() {
  const std::string own = real_path("/proc/self/exe").value_or("/usr/bin/cordon");
  Programs programs{.folder = std::string(parent_path(own))};
  if (!path_exists(programs.folder + "/cordon-sandbox")) {
    programs.folder = normalize_path(programs.folder + "/" CORDON_HELPER_FOLDER);
  }
  const auto open_program = [&](std::string_view name) {
    return Fd(::open(join_path(programs.folder, name).c_str(), O_RDONLY | O_CLOEXEC));
  };
  programs.sandbox = open_program("cordon-sandbox");
  programs.image_decoder = open_program("cordon-image");
  programs.proxy = open_program("cordon-proxy");
  return programs;
}

}  // namespace cordon::cell
