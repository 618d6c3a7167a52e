#include "setup/guidance/skill_copies.h"

#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/crypto.h"
#include "base/path.h"
#include "ops/skills/places.h"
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

Result<const SkillFiles*> files_of(EditSession& session, const Skill& skill) {
  if (!session.skills.contains(skill.digest)) {
    SkillFiles files = TRY(read_skill_files(session, store_of(session, skill)));
    if (files.empty())
      return fail(Code::not_found, "Cordon's copy of the skill {} is gone from {}. Add it again.", skill.name,
                  store_of(session, skill));
    session.skills[skill.digest] = std::move(files);
  }
  return &session.skills[skill.digest];
}

/// Makes the folder hold `wanted`, unless it has a file that is neither that nor what Cordon wrote.
Result<> replace_files(EditSession& session, const std::string& folder, const SkillFiles& wanted,
                       const std::string& digest, bool replaces) {
  const auto known = session.record.copies.find(folder);
  const bool is_known = known != session.record.copies.end();
  const Hashes written = is_known ? known->second.files : Hashes();
  const Hashes hashes = hashes_of(wanted);
  const Hashes found = hashes_of(TRY(read_skill_files(session, folder)));
  for (const auto& file : found) {
    if (std::ranges::count(written, file) > 0 || std::ranges::count(hashes, file) > 0) continue;
    if (!is_known)
      return fail(Code::patch_conflict, "{} is left alone, because Cordon did not make it.", folder);
    if (!replaces)
      return fail(Code::patch_conflict,
                  "{} is left alone, because its {} is not as Cordon wrote it. `cordon env` with "
                  "--replace-edited, in that workspace, {} it.",
                  folder, file.first, wanted.empty() ? "deletes" : "overwrites");
    TRY(session.back_up(join_path(folder, file.first)));
  }
  for (const auto& [path, sha256] : found) {
    if (!wanted.contains(path)) TRY(session.remove(join_path(folder, path)));
  }
  for (const auto& [path, file] : wanted)
    TRY(session.write(join_path(folder, path), file.bytes, file.is_executable ? 0777 : 0666));
  // A folder that had all these files before is the user's own.
  if (is_known || found != hashes) session.record.copies[folder] = {digest, hashes};
  return {};
}

}  // namespace

Result<SkillFiles> read_skill_files(EditSession& session, const std::string& folder) {
  SkillFiles found;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator at(folder, error), end; !error && at != end;
       at.increment(error)) {
    const std::string path = at->path();
    if (skills::is_litter(base_name(path))) {
      at.disable_recursion_pending();
    } else if (at->symlink_status(error).type() != std::filesystem::file_type::directory) {
      if (std::optional<history::FileState> file = TRY(session.read_file(path)))
        found[std::string(relative_to(path, folder))] = {std::move(file->bytes),
                                                         (file->attributes.mode & S_IXUSR) != 0};
    }
  }
  if (error && error.value() != ENOENT)
    return std::unexpected(system_error(error.value(), "cannot list " + folder));
  return found;
}

Result<Skill> read_skill(EditSession& session, const std::string& folder,
                         std::vector<std::string>& left_out) {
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
  session.skills[skill.digest] = std::move(files);
  return skill;
}

Result<> keep_skill(EditSession& session, const Skill& skill, const std::string& folder) {
  const SkillFiles* files = TRY(files_of(session, skill));
  for (const auto& [path, file] : *files)
    TRY(session.write(join_path(folder, path), file.bytes, file.is_executable ? 0700 : 0600));
  return {};
}

std::string store_of(const EditSession& session, const Skill& skill) {
  return session.own_path("skills/" + skill.digest);
}

ManualMarks manual_marks(EditSession& session, const Skill& skill) {
  ManualMarks marks;
  const Result<const SkillFiles*> files = files_of(session, skill);
  if (!files) return marks;
  for (const auto& [path, file] : **files) {
    if (path == skills::codex_policy_path) marks.for_codex = skills::codex_policy_says_manual(file.bytes);
    if (path != skills::skill_file_name) continue;
    const skills::ParsedSkill parsed = skills::parse_skill_file(file.bytes, skill.name);
    marks.in_front_matter = parsed.skill && parsed.skill->is_manual;
  }
  return marks;
}

std::map<std::string, NativeSkill> find_native_skills(EditSession& session, const std::string& workspace) {
  std::map<std::string, NativeSkill> natives;
  for (const skills::ProjectFolder& known : skills::project_folders) {
    const Result<std::string> root = resolve_links_in(workspace, known.path);
    std::set<std::string> paths;
    std::error_code error;
    for (std::filesystem::directory_iterator at(root.value_or(""), error), end; !error && at != end;
         at.increment(error))
      paths.emplace(relative_to(at->path().native(), workspace));
    for (const std::string& path : paths) {
      const Result<std::string> folder = resolve_links_in(workspace, path);
      // A skill that holds the skill folders would grow with each copy.
      if (!folder || session.record.copies.contains(*folder) || is_within(*root, *folder)) continue;
      std::vector<std::string> left_out;
      const Result<Skill> skill = read_skill(session, *folder, left_out);
      if (!skill) continue;
      NativeSkill& native = natives.try_emplace(skill->name, *skill, path).first->second;
      native.roots.insert(*root);
      native.clients.insert(known.client);
    }
  }
  return natives;
}

Result<> write_copy(EditSession& session, const std::string& folder, const Skill& skill, bool replaces) {
  return replace_files(session, folder, *TRY(files_of(session, skill)), skill.digest, replaces);
}

Result<> keep_if_last_copy(EditSession& session, const std::string& folder) {
  const Copy& copy = session.record.copies.at(folder);
  const Skill skill{.name = std::string(base_name(folder)), .digest = copy.digest};
  if (copy.is_left || session.options.dry_run || files_of(session, skill)) return {};
  SkillFiles files = read_skill_files(session, folder).value_or(SkillFiles());
  if (files.empty()) return {};
  session.skills[skill.digest] = std::move(files);
  const std::string kept = session.own_path(fmt::format("kept/{:.12}/{}", skill.digest, skill.name));
  session.warnings.push_back(
      fmt::format("{} was a copy of a skill that is gone. It is kept in {}.", folder, kept));
  return keep_skill(session, skill, kept);
}

Result<> remove_copy(EditSession& session, const std::string& folder, bool replaces) {
  TRY(replace_files(session, folder, {}, "", replaces));
  session.record.copies.erase(folder);
  return {};
}

}  // namespace cordon::setup
