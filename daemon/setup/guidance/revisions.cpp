#include "setup/guidance/revisions.h"

#include <algorithm>

#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "setup/guidance/publish.h"
#include "setup/guidance/section.h"
#include "setup/guidance/skill_copies.h"

namespace cordon::setup {
namespace {

constexpr size_t max_revisions = 100;

/// Deletes Cordon's copy of each of these skills, unless it is in use or an undo could bring it back.
Result<> drop_unused(EditSession& session, const std::vector<Skill>& skills) {
  for (const Skill& skill : skills) {
    const auto has_it = [&](const Wishes& wishes) {
      return std::ranges::count(wishes.skills, skill.digest, &Skill::digest) > 0;
    };
    if (has_it(session.record.wishes) ||
        std::ranges::any_of(session.record.revisions, has_it, &Revision::before))
      continue;
    const SkillFiles files = TRY(read_skill_files(session, store_of(session, skill)));
    for (const auto& [path, file] : files) TRY(session.remove(join_path(store_of(session, skill), path)));
  }
  return {};
}

Result<std::string> revise(EditSession& session, Wishes wishes, const std::string& summary) {
  Record& record = session.record;
  record.revisions.push_back(
      {++record.last_revision, unix_seconds_now(), summary, std::exchange(record.wishes, std::move(wishes))});
  TRY(publish(session, Conflicts::stop_at_sections));
  if (record.revisions.size() > max_revisions) {
    const Revision oldest = std::move(record.revisions.front());
    record.revisions.erase(record.revisions.begin());
    TRY(drop_unused(session, oldest.before.skills));
  }
  return fmt::format("Revision {}: {}", record.last_revision, summary);
}

/// For a verb that asks for what the record has already.
Result<std::string> publish_again(EditSession& session, std::string summary) {
  TRY(publish(session, Conflicts::stop_at_sections));
  return summary;
}

std::string scope_text(const std::string& owner) {
  return owner.empty() ? "every registered workspace" : owner;
}

void drop_workspace(Wishes& wishes, const std::string& workspace) {
  wishes.workspaces.erase(workspace);
  std::erase_if(wishes.rules, [&](const Rule& rule) { return rule.workspace == workspace; });
  std::erase_if(wishes.skills, [&](const Skill& skill) { return skill.workspace == workspace; });
}

/// Backs up a workspace's instruction files and skills in `folder`. Gives whether it has any.
Result<bool> keep_copies(EditSession& session, const std::string& workspace, const std::string& folder) {
  bool any = false;
  for (const char* name : {"AGENTS.md", "AGENTS.override.md", "CLAUDE.md"}) {
    const Result<std::string> path = resolve_links_in(workspace, name);
    const Result<Document> document = path ? session.read(*path) : Document();
    if (!document || !document->bytes) continue;
    TRY(session.write(join_path(folder, name), *document->bytes, 0600));
    any = true;
  }
  for (const auto& [name, native] : find_native_skills(session, workspace)) {
    TRY(keep_skill(session, native.skill, join_path(folder, native.path)));
    any = true;
  }
  return any;
}

Result<std::string> checked_rule(std::string_view given) {
  const auto decoded = decode_text(given);
  if (!decoded) return fail(Code::invalid_argument, "The rule cannot be read: {}.", decoded.error().message);
  if (!is_utf8(decoded->utf8))
    return fail(Code::invalid_argument, "The rule is not UTF-8: {}", excerpt(given));
  std::string text(trim(decoded->utf8));
  std::erase(text, '\r');
  if (text.empty()) return fail(Code::invalid_argument, "The rule is empty.");
  if (text.contains(marker_start))
    return fail(Code::invalid_argument, "A rule cannot hold \"{}\", which starts Cordon's markers.",
                marker_start);
  if (std::ranges::any_of(text,
                          [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; }))
    return fail(Code::invalid_argument, "The rule has a control character: {}", excerpt(text));
  return text;
}

std::unexpected<Error> not_registered(std::string_view what) {
  return fail(Code::not_found, "{} registered. Run `cordon env init` in the top folder of the project.",
              what);
}

}  // namespace

Result<std::string> find_workspace(const Record& record, const std::string& folder) {
  for (std::string path = folder; path.size() > 1; path = std::string(parent_path(path))) {
    if (record.wishes.workspaces.contains(path)) return path;
  }
  return not_registered(folder + " is not");
}

Result<std::string> register_workspace(EditSession& session, const workspace::Workspace& workspace,
                                       bool is_private) {
  const std::string& path = workspace.path();
  Wishes wishes = session.record.wishes;
  const auto [registration, is_new] = wishes.workspaces.try_emplace(path);
  const std::string_view how = is_private ? ", privately" : "";
  if (!is_new && registration->second.is_private == is_private)
    return publish_again(session, fmt::format("{} is already registered{}.", path, how));
  // What is private stays so until the user says otherwise.
  if (!is_new && !is_private)
    return fail(Code::patch_conflict,
                "{} is registered privately. To publish in its files, run `cordon env deinit` first.", path);
  registration->second.is_private = is_private;
  const std::string kept = session.own_path(
      fmt::format("kept/{}-{}", base_name(workspace.state_folder()), session.record.last_revision + 1));
  const bool has_kept = is_new && TRY(keep_copies(session, path, kept));
  const std::string summary =
      TRY(revise(session, std::move(wishes), fmt::format("Registered {}{}.", path, how)));
  return has_kept ? fmt::format("{}\nCopies of its instruction files and skills are in {}.", summary, kept)
                  : summary;
}

Result<std::string> unregister_workspace(EditSession& session, const std::string& workspace) {
  Wishes wishes = session.record.wishes;
  drop_workspace(wishes, workspace);
  return revise(session, std::move(wishes), fmt::format("Unregistered {}.", workspace));
}

Result<std::string> remember(EditSession& session, std::string_view text, const std::string& owner) {
  const Rule rule{session.record.last_revision + 1, TRY(checked_rule(text)), owner};
  Wishes wishes = session.record.wishes;
  for (const Rule& known : wishes.rules) {
    if (known.text == rule.text && (known.workspace.empty() || known.workspace == owner))
      return publish_again(session, fmt::format("That is rule {} already.", known.id));
  }
  wishes.rules.push_back(rule);
  return revise(session, std::move(wishes),
                fmt::format("Added rule {}, for {}.", rule.id, scope_text(owner)));
}

Result<std::string> forget(EditSession& session, int64_t id) {
  Wishes wishes = session.record.wishes;
  if (wishes.workspaces.empty()) return not_registered("No workspace is");
  const auto rule = std::ranges::find(wishes.rules, id, &Rule::id);
  if (rule == wishes.rules.end())
    return fail(Code::not_found, "There is no rule {}. `cordon env status` lists them.", id);
  const std::string summary = fmt::format("Forgot rule {}, \"{}\".", id, excerpt(rule->text, 60));
  wishes.rules.erase(rule);
  return revise(session, std::move(wishes), summary);
}

Result<std::string> add_skill(EditSession& session, const std::string& folder, const std::string& owner) {
  const std::string real = TRY(real_path(folder));
  Skill skill = TRY(read_skill(session, base_name(real) == "SKILL.md" ? std::string(parent_path(real)) : real,
                               session.warnings));
  skill.workspace = owner;
  TRY(keep_skill(session, skill, store_of(session, skill)));
  Wishes wishes = session.record.wishes;
  const auto known = std::ranges::find_if(
      wishes.skills, [&](const Skill& each) { return each.name == skill.name && each.workspace == owner; });
  const bool is_new = known == wishes.skills.end();
  if (!is_new && known->digest == skill.digest)
    return publish_again(session, fmt::format("The skill {} has not changed.", skill.name));
  (is_new ? wishes.skills.emplace_back() : *known) = skill;
  return revise(
      session, std::move(wishes),
      fmt::format("{} the skill {}, for {}.", is_new ? "Added" : "Updated", skill.name, scope_text(owner)));
}

Result<std::string> remove_skill(EditSession& session, const std::string& name,
                                 const std::string& workspace) {
  Wishes wishes = session.record.wishes;
  for (const std::string& owner : {workspace, std::string()}) {
    if (std::erase_if(wishes.skills,
                      [&](const Skill& skill) { return skill.name == name && skill.workspace == owner; }) > 0)
      return revise(session, std::move(wishes),
                    fmt::format("Removed the skill {}, from {}.", name, scope_text(owner)));
  }
  return fail(Code::not_found, "No skill \"{}\" was added. `cordon env status` lists those that were.",
              excerpt(name));
}

Result<std::string> sync(EditSession& session) {
  Wishes wishes = session.record.wishes;
  if (wishes.workspaces.empty()) return not_registered("No workspace is");
  std::vector<std::string> gone;
  for (const auto& [workspace, registration] : session.record.wishes.workspaces) {
    if (is_gone(workspace)) drop_workspace(wishes, gone.emplace_back(workspace));
  }
  if (gone.empty()) return publish_again(session, "Published to every registered workspace.");
  return revise(session, std::move(wishes), fmt::format("Dropped what is gone: {}.", join(gone, ", ")));
}

Result<std::string> undo(EditSession& session) {
  Record& record = session.record;
  if (record.last_revision == 0) return not_registered("No workspace is");
  if (record.revisions.empty()) return fail(Code::not_found, "There is no revision left to undo.");
  Revision last = std::move(record.revisions.back());
  record.revisions.pop_back();
  // A skill stays in Cordon's folder, where its only copy may be.
  record.wishes = std::move(last.before);
  TRY(publish(session, Conflicts::stop));
  return fmt::format("Undid revision {}: {}", last.number, last.summary);
}

}  // namespace cordon::setup
