#include "support/project.h"

#include <filesystem>
#include <stdexcept>

#include <fmt/core.h>

#include "base/path.h"
#include "support/machine.h"

namespace cordon::support {

Project::Project(const std::string& top) : top_(top.empty() ? scratch_.path() : top) {
  workspace = top_ + "/work";
  for (const std::string& folder : {workspace, home(), outside()}) std::filesystem::create_directory(folder);
  write_file(home() + "/.gitconfig", "[user]\n\tname = Test User\n\temail = test@example.com\n");
  const char* search_path = std::getenv("PATH");
  environment = {{"HOME", home()},
                 {"LANG", "C.UTF-8"},
                 {"PATH", search_path != nullptr ? search_path : "/usr/bin:/bin"}};
}

std::string Project::path(std::string_view relative) const {
  return join_path(workspace, relative);
}

void Project::write(std::string_view relative, std::string_view bytes, mode_t mode) const {
  write_file(path(relative), bytes, mode);
}

std::string Project::read(std::string_view relative) const {
  return read_file(path(relative));
}

std::string Project::sh(const std::string& script) const {
  Finished finished = run({"bash", "-ec", script}, environment, workspace);
  if (finished.status != 0) {
    throw std::runtime_error(
        fmt::format("`{}` exited with {}: {}", script, finished.status, finished.errors));
  }
  return std::move(finished.output);
}

void Project::delete_while_in_use(std::string_view pattern) const {
  sh(fmt::format("ls -d {0}; for _ in {{1..20}}; do rm -rf {0} && exit; done; exit 1", pattern));
}

void Project::commit_all(std::string_view message) const {
  sh(fmt::format(
      "test -e .git || git init -q -b main; git add -A; git commit -q --allow-empty -F - <<'END'\n{}\nEND",
      message));
}

Finished Project::cordon(const std::vector<std::string>& arguments, std::string_view input) const {
  std::vector<std::string> argv{cordon_program()};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  return run(argv, environment, workspace, input);
}

}  // namespace cordon::support
