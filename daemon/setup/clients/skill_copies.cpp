#include "setup/clients/skill_copies.h"

#include <algorithm>
#include <filesystem>

#include "base/crypto.h"
#include "base/path.h"
#include "ops/skills/scan.h"

namespace cordon::setup {
namespace {

using Hashes = std::map<std::string, std::string>;

Hashes hashes_of(const SkillFiles& files) {
  Hashes hashes;
  for (const auto& [path, file] : files) hashes[path] = sha256_hex(file.bytes);
  return hashes;
}

std::string digest_of(const SkillFiles& files) {
  Sha256 digest;
  for (const auto& [path, file] : files)
    digest.update(fmt::format("{}{}{}{}", path, '\0', sha256_hex(file.bytes), file.is_executable));
  return digest.finish().substr(0, 32);
}

Result<const SkillFiles*> files_of(Desk& desk, const Skill& skill) {
  if (!desk.skills.contains(skill.digest)) {
    SkillFiles files = TRY(desk.read_folder(store_of(desk, skill)));
    if (files.empty())
      return fail(Code::not_found, "Cordon's copy of the skill {} is gone from {}. Add it again.", skill.name,
                  store_of(desk, skill));
    desk.skills[skill.digest] = std::move(files);
  }
  return &desk.skills[skill.digest];
}

/// Makes the folder hold `wanted`, unless it has a file that is neither that nor what Cordon wrote.
Result<> replace_files(Desk& desk, const std::string& folder, const SkillFiles& wanted,
                       const std::string& digest, bool replaces) {
  const auto known = desk.record.copies.find(folder);
  const bool is_known = known != desk.record.copies.end();
  const Hashes written = is_known ? known->second.files : Hashes();
  const Hashes hashes = hashes_of(wanted);
  const Hashes found = hashes_of(TRY(desk.read_folder(folder)));
  for (const auto& file : found) {
    if (std::ranges::count(written, file) > 0 || std::ranges::count(hashes, file) > 0) continue;
    if (!is_known)
      return fail(Code::patch_conflict, "{} is left alone, because Cordon did not make it.", folder);
    if (!replaces)
      return fail(Code::patch_conflict,
                  "{} is left alone, because its {} is not as Cordon wrote it. `cordon env` with "
                  "--replace-edited, in that workspace, {} it.",
                  folder, file.first, wanted.empty() ? "deletes" : "overwrites");
    TRY(desk.keep(join_path(folder, file.first)));
  }
  for (const auto& [path, sha256] : found) {
    if (!wanted.contains(path)) TRY(desk.remove(join_path(folder, path)));
  }
  for (const auto& [path, file] : wanted)
    TRY(desk.write(join_path(folder, path), file.bytes, file.is_executable ? 0777 : 0666));
  // A folder that had all these files before is the user's own.
  if (is_known || found != hashes) desk.record.copies[folder] = {digest, hashes};
  return {};
}

}  // namespace

Result<Skill> read_skill(Desk& desk, const std::string& folder, std::vector<std::string>& left_out) {
  const auto root = std::make_shared<const skills::Root>(TRY(skills::Root::outside(folder, folder)));
  skills::Scan scan;
  if (root->open(std::string(skills::skill_file_name))) skills::scan_root(root, ".", {}, {}, scan);
  if (scan.skills.empty()) {
    if (scan.problems.empty())
      return fail(Code::not_found, "{} is no skill, because it has no SKILL.md.", folder);
    const formats::Finding& problem = scan.problems.front();
    return fail(Code::unsupported_encoding, "{}{}: {}", problem.path,
                problem.line == 0 ? "" : fmt::format(", line {}", problem.line), problem.message);
  }
  const skills::Skill& found = scan.skills.front();
  for (const formats::Finding& each : found.left_out)
    left_out.push_back(fmt::format("{} is left out. {}", each.path, each.message));
  // In plain UTF-8, which is all that some clients read.
  SkillFiles files{{std::string(skills::skill_file_name), {found.text}}};
  for (const skills::Resource& resource : found.resources) {
    const workspace::Opened file = TRY(root->open(resource.path));
    files[resource.path] = {TRY(root->read(file, skills::max_resource_bytes, {})), resource.executable};
  }
  Skill skill{found.name, found.description, digest_of(files)};
  desk.skills[skill.digest] = std::move(files);
  return skill;
}

Result<> keep_skill(Desk& desk, const Skill& skill, const std::string& folder) {
  const SkillFiles* files = TRY(files_of(desk, skill));
  for (const auto& [path, file] : *files)
    TRY(desk.write(join_path(folder, path), file.bytes, file.is_executable ? 0700 : 0600));
  return {};
}

std::string store_of(const Desk& desk, const Skill& skill) {
  return desk.own("skills/" + skill.digest);
}

std::map<std::string, NativeSkill> find_native_skills(Desk& desk, const std::string& workspace) {
  std::map<std::string, NativeSkill> natives;
  for (const char* name : {".agents/skills", ".claude/skills", ".codex/skills"}) {
    const Result<std::string> root = resolve_links_in(workspace, name);
    std::set<std::string> paths;
    std::error_code error;
    for (std::filesystem::directory_iterator at(root.value_or(""), error), end; !error && at != end;
         at.increment(error))
      paths.emplace(relative_to(at->path().native(), workspace));
    for (const std::string& path : paths) {
      const Result<std::string> folder = resolve_links_in(workspace, path);
      // A skill that holds the skill folders would grow with each copy.
      if (!folder || desk.record.copies.contains(*folder) || is_within(*root, *folder)) continue;
      std::vector<std::string> left_out;
      if (const Result<Skill> skill = read_skill(desk, *folder, left_out))
        natives.try_emplace(skill->name, *skill, path).first->second.roots.insert(*root);
    }
  }
  return natives;
}

Result<> write_copy(Desk& desk, const std::string& folder, const Skill& skill, bool replaces) {
  return replace_files(desk, folder, *TRY(files_of(desk, skill)), skill.digest, replaces);
}

Result<> keep_if_last_copy(Desk& desk, const std::string& folder) {
  const Copy& copy = desk.record.copies.at(folder);
  const Skill skill{.name = std::string(base_name(folder)), .digest = copy.digest};
  if (copy.is_left || desk.options.dry_run || files_of(desk, skill)) return {};
  SkillFiles files = desk.read_folder(folder).value_or(SkillFiles());
  if (files.empty()) return {};
  desk.skills[skill.digest] = std::move(files);
  const std::string kept = desk.own(fmt::format("kept/{:.12}/{}", skill.digest, skill.name));
  desk.warnings.push_back(
      fmt::format("{} was a copy of a skill that is gone. It is kept in {}.", folder, kept));
  return keep_skill(desk, skill, kept);
}

Result<> remove_copy(Desk& desk, const std::string& folder, bool replaces) {
  TRY(replace_files(desk, folder, {}, "", replaces));
  desk.record.copies.erase(folder);
  return {};
}

}  // namespace cordon::setup
