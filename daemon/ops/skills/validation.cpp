#include "ops/skills/validation.h"

#include <algorithm>
#include <set>

#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

namespace cordon::skills {
namespace {

/// A folder in one of the roots is judged as the catalog would. Any other is a root of its own.
Result<> validate_folder(const workspace::Workspace& workspace, const workspace::Path& folder,
                         const Roots& roots, const workspace::ReadCheck& read_check, Scan& scan) {
  auto root = std::make_shared<const Root>(TRY(Root::in_workspace(workspace, folder)));
  std::string start = ".";
  for (const auto& known : roots.roots) {
    if (!is_within(root->host_path(), known->host_path()) || !is_within(known->host_path(), workspace.path()))
      continue;
    start = relative_to(root->host_path(), known->host_path());
    root = known;
    break;
  }
  const size_t before = scan.checked_files + scan.findings.size();
  scan_root(root, start, roots.roots, read_check, scan);
  if (scan.checked_files + scan.findings.size() == before)
    scan.findings.push_back(
        {folder.str(), 0, "SKILL_FILE_MISSING", "There is no SKILL.md in it or below it."});
  return {};
}

}  // namespace

Result<Scan> validate(const workspace::Workspace& workspace, std::span<const workspace::Path> paths,
                      const Roots& roots, const workspace::ReadCheck& read_check) {
  const ShortageWatch shortage;
  Scan scan;
  if (paths.empty()) {
    scan.findings = roots.problems;
    for (const auto& root : roots.roots) scan_root(root, ".", roots.roots, read_check, scan);
  }
  std::set<workspace::Path> folders;
  for (const workspace::Path& path : paths) {
    const bool is_file = equals_ignoring_case(base_name(path.str()), skill_file_name);
    folders.insert(is_file ? workspace.parse_path(parent_path(path.str())).value() : path);
  }
  for (const workspace::Path& folder : folders) {
    const Result<> read = validate_folder(workspace, folder, roots, read_check, scan);
    if (!read)
      scan.findings.push_back(
          {folder.str(), 0, std::string(describe(read.error().code).name), read.error().message});
  }
  TRY(shortage.check());
  std::ranges::sort(scan.findings);
  scan.findings.erase(std::ranges::unique(scan.findings).begin(), scan.findings.end());
  return scan;
}

}  // namespace cordon::skills
