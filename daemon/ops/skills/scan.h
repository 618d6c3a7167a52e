// Walks a root for its skills and the files that come with them, within limits on their number and size.

#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/io.h"
#include "ops/skills/root.h"
#include "ops/skills/skill_file.h"

namespace cordon::skills {

inline constexpr size_t max_resource_bytes = 16 * mib;

/// A file that comes with a skill.
struct Resource {
  /// From the skill's folder.
  std::string path;
  size_t bytes = 0;
  std::string sha256;
  bool executable = false;
};

struct Skill : SkillFile {
  std::shared_ptr<const Root> root;
  /// From the root.
  std::string folder;
  /// All but SKILL.md, sorted by path.
  std::vector<Resource> resources;
  /// Covers `text` and each resource, so copies have the same one wherever they lie.
  std::string digest;
  /// Files that are not among the resources, and why.
  std::vector<formats::Finding> left_out;

  /// The root's label and the folder.
  std::string source() const;
};

struct Scan {
  std::vector<Skill> skills;
  /// One for each skill or folder that could not be used.
  std::vector<formats::Finding> problems;
  /// The problems, and also every fault that leaves a skill usable.
  std::vector<formats::Finding> findings;
  size_t checked_files = 0;
};

/// Whether a name, such as .git or node_modules, is one that tools leave behind and that is no part of a
/// skill.
bool is_litter(std::string_view name);

/// Adds the skills at or below the folder `start` of `root`, in the order of their paths. A symlink to
/// another of `all_roots` is passed over in silence, since its skill is found there.
void scan_root(const std::shared_ptr<const Root>& root, const std::string& start,
               std::span<const std::shared_ptr<const Root>> all_roots, const workspace::ReadCheck& read_check,
               Scan& scan);

}  // namespace cordon::skills
