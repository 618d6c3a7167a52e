#include "ops/skills/catalog.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

namespace cordon::skills {

Result<Catalog> Catalog::build(const Roots& roots, const workspace::ReadCheck& read_check) {
  const ShortageWatch shortage;
  Scan scan{.problems = roots.problems};
  for (const auto& root : roots.roots) scan_root(root, ".", roots.roots, read_check, scan);
  TRY(shortage.check());

  Catalog catalog;
  catalog.problems_ = std::move(scan.problems);
  for (Skill& skill : scan.skills) {
    if (const auto earlier = catalog.skills_.find(skill.name); earlier != catalog.skills_.end()) {
      catalog.shadowed_.push_back({skill.name, skill.source(), skill.digest == earlier->second.digest});
    } else {
      std::string name = skill.name;
      catalog.skills_.emplace(std::move(name), std::move(skill));
    }
  }
  Sha256 hash;
  for (const auto& [name, skill] : catalog.skills_) hash.update(name + '\0' + skill.digest);
  catalog.digest_ = hash.finish();
  return catalog;
}

Result<const Skill*> Catalog::find(std::string_view name) const {
  if (const auto found = skills_.find(name); found != skills_.end()) return &found->second;
  for (const formats::Finding& problem : problems_) {
    if (base_name(problem.path) != name && base_name(parent_path(problem.path)) != name) continue;
    return fail(Code::not_found, "The skill \"{}\" cannot be used. {}: {} Mend it, then call skill_refresh.",
                excerpt(name, 80), excerpt(problem.path), problem.message);
  }
  return fail(Code::not_found,
              "There is no skill \"{}\". skill_list has the names, and skill_refresh finds new ones.",
              excerpt(name, 80));
}

Result<const Resource*> find_resource(const Skill& skill, std::string_view path) {
  const std::string plain = normalize_path(path);
  const auto found = std::ranges::find(skill.resources, plain, &Resource::path);
  if (found != skill.resources.end()) return &*found;
  if (plain.starts_with('/') || plain == ".." || plain.starts_with("../"))
    return fail(Code::invalid_argument, "{} lies outside the skill {}.", excerpt(path), skill.name);
  for (const formats::Finding& left_out : skill.left_out) {
    if (!is_within(join_path(skill.source(), plain), left_out.path)) continue;
    return fail(left_out.code == "SYMLINK_ESCAPE" ? Code::symlink_escape : Code::not_found,
                "{} is left out of the skill {}. {}", excerpt(plain), skill.name, left_out.message);
  }
  return fail(Code::not_found, "The skill {} has no file {}. skill_load lists its files.", skill.name,
              excerpt(plain));
}

Result<std::string> read_resource(const Skill& skill, const Resource& resource,
                                  const workspace::ReadCheck& read_check) {
  const ShortageWatch shortage;
  const auto file = skill.root->open(join_path(skill.folder, resource.path));
  auto bytes = file ? skill.root->read(*file, resource.bytes, read_check) : std::unexpected(file.error());
  if (bytes && sha256_hex(*bytes) == resource.sha256) return bytes;
  TRY(shortage.check());
  return fail(Code::not_found,
              "{} of the skill {} has changed since the catalog was made. Call skill_refresh.",
              excerpt(resource.path), skill.name);
}

}  // namespace cordon::skills
