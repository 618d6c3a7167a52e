#include "setup/guidance/publish.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"
#include "setup/clients/clients.h"
#include "setup/guidance/codex_reading.h"
#include "setup/guidance/section.h"
#include "setup/guidance/skill_copies.h"
#include "workspace/files/project_context.h"

namespace cordon::setup {
namespace {

constexpr size_t max_known_bodies = 100;
constexpr size_t max_listed_description = 200;
constexpr std::string_view import_line = "@AGENTS.md\n";

/// A list item whose text can neither end the section nor leave the item.
std::string list_item(std::string_view given) {
  const std::string text = replaced(given, marker_start, fmt::format("&lt;{}", marker_start.substr(1)));
  std::string item;
  for (const std::string_view line : split(text, '\n'))
    item += fmt::format("{}{}\n", item.empty() ? "- " : line.empty() ? "" : "  ", line);
  return item;
}

std::string skill_line(const Skill& skill, std::string_view folder) {
  std::string description(utf8_prefix(skill.description, max_listed_description));
  if (description.size() < skill.description.size()) description += "...";
  std::ranges::replace_if(description, [](unsigned char c) { return c < ' '; }, ' ');
  return list_item(fmt::format("`{}/SKILL.md`: {}", visible(folder), trim(description)));
}

/// Makes a file's section hold `body`, or with an empty one takes it out.
Result<> write_section(EditSession& session, const std::string& path, const std::string& body,
                       bool replaces) {
  Section section = session.record.sections.contains(path) ? session.record.sections[path] : Section();
  Document document = TRY(session.read(path));
  std::optional<std::string> found = TRY(document.about(read_section(document.text.utf8)));
  const auto is_foreign = [&] {
    return found && !trim(*found).empty() && found != body &&
           std::ranges::count(section.written, sha256_hex(*found)) == 0;
  };
  if (is_foreign() && body.empty() && !section.trace) return {};
  if (is_foreign() && replaces) {
    TRY(session.back_up(path));
  } else if (is_foreign()) {
    const auto refusal =
        fail(Code::patch_conflict,
             "The text between the cordon markers in {} is not as Cordon wrote it. {} `cordon env` with "
             "--replace-edited, in "
             "that workspace, overwrites it.",
             path,
             section.written.empty() ? "If it is a teammate's, `cordon env init --private` leaves it alone."
                                     : "Move what you want to keep outside them.");
    if (!section.trace || section.written.back() != sha256_hex(body)) return refusal;
    session.warnings.push_back(refusal.error().message);
    return {};
  }
  if (!body.empty()) {
    if (!section.trace) section.found_markers = found.has_value();
    std::erase(section.written, sha256_hex(body));
    section.written.push_back(sha256_hex(body));
    if (section.written.size() > max_known_bodies) section.written.erase(section.written.begin());
    const std::string text = TRY(document.about(with_section(document.text.utf8, body)));
    if (found != body || !section.trace)
      section.trace = TRY(session.write(document, text, section.trace, 0666));
  } else {
    const Trace trace = std::exchange(section.trace, std::nullopt).value_or(Trace());
    const bool is_restored = TRY(session.restore(document, trace));
    found = TRY(read_section(document.text.utf8));
    if (found && !(is_restored && is_foreign()) && !(trim(*found).empty() && section.found_markers)) {
      const std::string text = TRY(section.found_markers ? with_section(document.text.utf8, "")
                                                         : without_section(document.text.utf8));
      TRY(session.withdraw(document, text, trace.created && trim(text).empty()));
    }
  }
  session.record.sections[path] = std::move(section);
  return {};
}

class Publisher {
 public:
  Publisher(EditSession& session, Conflicts conflicts)
      : session_(session), record_(session.record), conflicts_(conflicts) {}

  Result<> run() {
    for (const auto& [workspace, text] : record_.guidance) known_.insert(workspace);
    for (const auto& [workspace, registration] : record_.wishes.workspaces) known_.insert(workspace);
    std::erase_if(record_.guidance,
                  [&](const auto& each) { return !record_.wishes.workspaces.contains(each.first); });
    for (const auto& [workspace, registration] : record_.wishes.workspaces) {
      if (is_gone(workspace)) {
        session_.warnings.push_back(fmt::format("{} is gone. `cordon env sync` forgets it.", workspace));
        absent_.push_back(workspace);
      } else {
        TRY(publish_to(workspace, registration.is_private));
      }
    }
    return withdraw_the_rest();
  }

 private:
  void warn(const std::string& message) {
    if (std::ranges::count(session_.warnings, message) == 0) session_.warnings.push_back(message);
  }

  /// The innermost workspace that holds a path, or empty.
  std::string owner_of(std::string path) const {
    while (path.size() > 1 && !known_.contains(path)) path = std::string(parent_path(path));
    return known_.contains(path) ? path : "";
  }

  bool is_elsewhere(const std::string& path) const {
    return !owner_of(path).empty() && owner_of(path) != owner_of(session_.here);
  }

  bool replaces(const std::string& path) const {
    return session_.options.replace_edited && conflicts_ != Conflicts::warn && !is_elsewhere(path);
  }

  Result<> stop_or_warn(const Result<>& result, Conflicts stops_from) {
    if (result) return {};
    if (conflicts_ >= stops_from)
      return fail(result.error().code, "Nothing was changed. {}", result.error().message);
    warn(result.error().message);
    return {};
  }

  /// Notes that a destination is still wanted. One that could not be resolved gives a warning instead.
  std::optional<std::string> want(const Result<std::string>& path) {
    if (!path) warn(path.error().message);
    if (path) wanted_.insert(*path);
    return path ? std::optional(*path) : std::nullopt;
  }

  std::set<const Client*> clients_of(const std::string& workspace) const {
    std::set<const Client*> clients;
    for (const Installation& each : record_.installations) {
      if (each.workspace.empty() || each.workspace == workspace) clients.insert(find_client(each.client));
    }
    clients.erase(nullptr);
    return clients;
  }

  /// Gives the copy's folder, from the workspace or the home folder. Empty if there is none.
  Result<std::string> copy_skill(const Skill& skill, const std::string& scope, const std::string& root) {
    const std::string spelled = join_path(root, skill.name);
    const std::optional<std::string> folder =
        want(scope.empty() ? resolve_links(spelled) : resolve_links_in(scope, relative_to(spelled, scope)));
    if (!folder) return "";
    const bool is_known = record_.copies.contains(*folder);
    const Result<> written = write_copy(session_, *folder, skill, replaces(*folder));
    // Only a copy that this revision had to change can stop it.
    if (!written && is_known && record_.copies[*folder].digest != skill.digest)
      TRY(stop_or_warn(written, Conflicts::stop));
    if (!written) warn(written.error().message);
    if (!written && !is_known) return "";
    if (!scope.empty()) return std::string(relative_to(spelled, scope));
    return is_within(spelled, session_.user.home) ? join_path("~", relative_to(spelled, session_.user.home))
                                                  : spelled;
  }

  /// A copy must not quietly turn a manual-only skill into an automatic one.
  void warn_of_missing_marks(const std::string& skill, ManualMarks marks,
                             const std::set<std::string_view>& readers) {
    if (marks.in_front_matter == marks.for_codex) return;
    for (const std::string_view reader : readers) {
      if ((reader == "codex") == marks.for_codex) continue;
      warn(fmt::format(
          "{} may start the manual-only skill {} unasked. Put `{}` in the skill's {}.",
          find_client(reader)->title, skill,
          marks.for_codex ? "disable-model-invocation: true" : "policy: {allow_implicit_invocation: false}",
          marks.for_codex ? "front matter" : "agents/openai.yaml"));
    }
  }

  /// Gives the lines that lead an agent to the record's skills.
  Result<std::string> publish_skills(const std::string& workspace, bool is_private) {
    const std::string scope = is_private ? "" : workspace;
    std::map<std::string, std::set<std::string_view>> roots;
    for (const Client* client : clients_of(workspace)) {
      if (const auto root = want(client->skills.resolve(scope, session_.user)))
        roots[*root].insert(client->name);
    }
    std::map<std::string, NativeSkill> chosen = find_native_skills(session_, workspace);
    std::set<std::string> listed;
    for (const std::string& owner : {workspace, std::string()}) {
      for (const Skill& skill : record_.wishes.skills) {
        if (skill.workspace != owner) continue;
        chosen.try_emplace(skill.name, skill);
        listed.insert(skill.name);
      }
    }
    std::string lines;
    for (auto& [name, each] : chosen) {
      // The user's own skill folders serve every project, so a private workspace gets only personal skills.
      const bool is_personal = each.roots.empty() && each.skill.workspace.empty();
      const ManualMarks marks = manual_marks(session_, each.skill);
      for (const auto& [root, readers] : roots) {
        const bool have_it = each.roots.contains(root) || std::ranges::includes(each.clients, readers);
        if (have_it || (is_private && !is_personal)) continue;
        warn_of_missing_marks(name, marks, readers);
        const std::string copy = TRY(copy_skill(each.skill, scope, root));
        if (each.path.empty()) each.path = copy;
      }
      // The list tells an agent to use a skill unasked.
      if (listed.contains(name) && !each.path.empty() && !marks.any())
        lines += skill_line(each.skill, each.path);
      if (each.path.empty()) {
        session_.warnings.push_back(fmt::format("No agent in {} gets the skill {}{}.", workspace, name,
                                                roots.empty() ? ", until `cordon install` adds a client"
                                                : is_private && !is_personal
                                                    ? ", since a private workspace takes no copy"
                                                    : ""));
      }
    }
    return lines;
  }

  Result<std::string> guidance_for(const std::string& workspace, const std::string& skill_lines) {
    std::string rules;
    for (const Rule& rule : record_.wishes.rules) {
      if (rule.workspace.empty() || rule.workspace == workspace) rules += list_item(rule.text);
    }
    std::string text = rules.empty() ? "" : "The user's rules, which only `cordon env` changes:\n\n" + rules;
    if (!skill_lines.empty())
      text += (text.empty() ? "" : "\n") +
              ("Before a task that one of these skills is for, read it:\n\n" + skill_lines);
    if (text.size() <= max_section_bytes) return text;
    TRY(stop_or_warn(
        fail(Code::output_too_large,
             "The guidance for {} would have {} bytes, and may have {}. Forget a rule or remove a "
             "skill first.",
             workspace, text.size(), max_section_bytes),
        Conflicts::stop_at_sections));
    return record_.guidance[workspace];
  }

  /// What the section of CLAUDE.md holds, if it needs one. A new file only imports AGENTS.md, which Claude
  /// Code would otherwise no longer read.
  std::string claude_section(const std::string& workspace, const std::string& path, const std::string& text) {
    const Result<Document> document = session_.read(path);
    const Result<std::string> rest = document ? without_section(document->text.utf8) : "";
    if (!document || !rest) return text;
    const auto imports = [](std::string_view line) {
      return trim(line) == "@AGENTS.md" || trim(line) == "@./AGENTS.md";
    };
    if (std::ranges::any_of(split(*rest, '\n'), imports)) return "";
    if (document->bytes && read_section(document->text.utf8).value_or("") != import_line) return text;
    const bool is_read = !rest->empty() || clients_of(workspace).contains(find_client("claude-code"));
    return is_read ? std::string(import_line) : "";
  }

  /// A client entry that names no workspace cannot deliver guidance through MCP's instructions, because the
  /// workspace is not yet known when the client asks for them.
  void warn_of_missing_hooks(const std::string& workspace, bool is_private) {
    for (const Client* client : clients_of(workspace)) {
      const auto brings_it = [&](const Installation& each) {
        return each.client == client->name &&
               (each.workspace == workspace ||
                (each.workspace.empty() && std::ranges::any_of(each.entries, &Entry::is_hook)));
      };
      if ((!is_private && client->reads_agents_file) || std::ranges::any_of(record_.installations, brings_it))
        continue;
      warn(
          client->hook_style == HookStyle::none
              ? fmt::format("{} needs an entry in {} to get your guidance. Run `cordon install {}` there.",
                            client->title, workspace, client->name)
              : fmt::format("{} needs its hook to get your guidance. Run `cordon install {} --user --hooks`.",
                            client->title, client->name));
    }
  }

  /// False where only other clients are installed, or a hook brings Codex the guidance.
  bool codex_may_need_files(const std::string& workspace) const {
    const auto is_codex_hook = [&](const Installation& each) {
      return each.client == "codex" && (each.workspace.empty() || each.workspace == workspace) &&
             std::ranges::any_of(each.entries, &Entry::is_hook);
    };
    const std::set<const Client*> clients = clients_of(workspace);
    return (clients.empty() || clients.contains(find_client("codex"))) &&
           std::ranges::none_of(record_.installations, is_codex_hook);
  }

  Result<> publish_to(const std::string& workspace, bool is_private) {
    const std::string skill_lines = TRY(publish_skills(workspace, is_private));
    const std::string text = TRY(guidance_for(workspace, skill_lines));
    const bool can_stop =
        std::exchange(record_.guidance[workspace], text) != text || !is_elsewhere(workspace);
    if (text.empty()) return {};
    warn_of_missing_hooks(workspace, is_private);
    if (is_private) {
      const std::string path =
          join_path(TRY(workspace::Workspace::open(workspace, session_.user)).state_folder(),
                    files::guidance_file_name);
      wanted_.insert(path);
      record_.private_files.insert(path);
      return session_.write(path, text, 0600);
    }
    std::vector<std::string_view> names{"AGENTS.md", "CLAUDE.md"};
    if (has_codex_override(session_, workspace)) names.push_back(codex_override_name);
    for (const std::string_view name : names) {
      const Result<std::string> path = resolve_links_in(workspace, name);
      if (path && wanted_.contains(*path)) continue;
      const std::string body = path && name == "CLAUDE.md" ? claude_section(workspace, *path, text) : text;
      if (body.empty() || !want(path)) continue;
      const Result<> written = write_section(session_, *path, body, replaces(*path));
      if (can_stop) TRY(stop_or_warn(written, Conflicts::stop_at_sections));
      if (!written) warn(written.error().message);
    }
    if (codex_may_need_files(workspace)) {
      if (const auto why = why_codex_misses_section(session_, workspace)) warn(*why);
    }
    return {};
  }

  /// The published paths that are no longer wanted. One that has become a symlink is only forgotten.
  template <class Published>
  std::vector<std::string> unwanted(Published& published) const {
    std::vector<std::string> paths;
    for (const auto& each : Published(published)) {
      std::string path;
      if constexpr (requires { each.first; })
        path = each.first;
      else
        path = each;
      if (wanted_.contains(path) ||
          std::ranges::any_of(absent_, [&](const std::string& gone) { return is_within(path, gone); }))
        continue;
      if (resolve_links(path) == path)
        paths.push_back(path);
      else
        published.erase(path);
    }
    return paths;
  }

  Result<> withdraw_the_rest() {
    for (const std::string& path : unwanted(record_.sections)) {
      const bool was_live = record_.sections[path].trace.has_value();
      const Result<> written = write_section(session_, path, "", replaces(path));
      const bool is_registered = record_.wishes.workspaces.contains(owner_of(path));
      // With --replace-edited, a workspace can be unregistered even if its file cannot be mended.
      const bool lets_go = !is_registered && replaces(path);
      if (was_live && !lets_go) TRY(stop_or_warn(written, Conflicts::stop_at_sections));
      if (was_live && !written) warn(written.error().message);
      if (lets_go || (written && !is_registered)) record_.sections.erase(path);
    }
    for (const std::string& folder : unwanted(record_.copies)) {
      const bool has_read_skills = record_.wishes.workspaces.contains(owner_of(folder));
      if (has_read_skills) TRY(keep_if_last_copy(session_, folder));
      const Result<> removed = remove_copy(session_, folder, replaces(folder));
      if (!removed && !std::exchange(record_.copies[folder].is_left, true))
        TRY(stop_or_warn(removed, Conflicts::stop));
    }
    for (const std::string& path : unwanted(record_.private_files)) {
      TRY(session_.remove(path));
      record_.private_files.erase(path);
    }
    return {};
  }

  EditSession& session_;
  Record& record_;
  Conflicts conflicts_;
  /// The workspaces that are registered, or were until now.
  std::set<std::string> known_;
  std::set<std::string> wanted_;
  /// The registered workspaces that are gone.
  std::vector<std::string> absent_;
};

}  // namespace

Result<> publish(EditSession& session, Conflicts conflicts) {
  return Publisher(session, conflicts).run();
}

}  // namespace cordon::setup
