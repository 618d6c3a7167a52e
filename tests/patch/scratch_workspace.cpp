#include "scratch_workspace.h"

#include <cstdlib>
#include <filesystem>

#include "ops/claims/binding.h"

namespace cordon::patch {
namespace {

namespace fs = std::filesystem;

workspace::Workspace open_workspace(const support::Project& project) {
  const std::string home = project.home();
  return workspace::Workspace::open(project.workspace,
                                    {home, home + "/.config", home + "/.local/state", home + "/.cache"})
      .value();
}

void empty_folder(const std::string& folder) {
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) fs::remove_all(entry.path());
}

}  // namespace

Snapshot snapshot_of(const std::string& folder) {
  Snapshot files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const std::string path = entry.path().native().substr(folder.size() + 1);
    if (entry.is_symlink()) {
      files[path + "@"] = fs::read_symlink(entry.path());
    } else if (entry.is_directory()) {
      files[path + "/"];
    } else {
      const bool executable = (entry.status().permissions() & fs::perms::owner_exec) != fs::perms::none;
      files[executable ? path + "*" : path] = support::read_file(entry.path());
    }
  }
  return files;
}

ScratchWorkspace::ScratchWorkspace(const Snapshot& files, history::RecorderOptions options)
    : workspace(open_workspace(project)),
      classes(std::make_shared<tree::PathClasses>(workspace, tree::PathClasses::Options())),
      history(workspace, claims::reader_for(workspace), classes, options) {
  reset(files);
}

void ScratchWorkspace::reset(const Snapshot& files) const {
  empty_folder(project.workspace);
  empty_folder(journal());
  fs::remove_all(workspace.state_folder() + "/history");
  for (const auto& [path, bytes] : files) {
    if (path.ends_with('/')) {
      fs::create_directories(project.path(path));
    } else if (path.ends_with('*')) {
      project.write(path.substr(0, path.size() - 1), bytes, 0755);
    } else {
      project.write(path, bytes);
    }
  }
}

Applied ScratchWorkspace::undo(int64_t id) const {
  return TRY(history.undo(id == 0 ? history::Selection() : history::Selection{{id}})).report;
}

ScratchWorkspace scratch_in_memory() {
  struct Redirect {
    const bool active = std::getenv("TMPDIR") == nullptr && ::access("/dev/shm", W_OK) == 0 &&
                        ::setenv("TMPDIR", "/dev/shm", 0) == 0;
    ~Redirect() {
      if (active) ::unsetenv("TMPDIR");
    }
  };
  const Redirect redirect;
  return ScratchWorkspace();
}

std::string envelope(std::string_view blocks) {
  return fmt::format("*** Begin Patch\n{}*** End Patch\n", blocks);
}

std::string code_of(const Applied& applied) {
  return std::string(applied ? "ok" : describe(applied.error().error.code).name);
}

}  // namespace cordon::patch
