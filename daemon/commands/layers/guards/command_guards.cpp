#include "commands/layers/guards/command_guards.h"

#include <algorithm>
#include <tuple>

#include "base/path.h"
#include "base/text.h"
#include "policy/path_classes.h"
#include "workspace/git_data/config.h"
#include "workspace/tree/rebuildable.h"

namespace cordon::guards {
namespace {

using Kind = GuardPlan::Kind;
using policy::Permission;

/// No call waits longer for a command, though a task and `cordon run` do.
constexpr std::chrono::seconds longest_wait{60};

std::optional<std::string> read_small(const std::string& path) {
  return git_data::read_file(path, git_data::Symlinks::refuse, mib).value_or(std::nullopt);
}

/// A hook manager such as husky writes these files again at each install, and has Git ignore them. Commands
/// get a copy, since the install would otherwise fail.
bool is_generated_hooks_folder(const std::string& path) {
  return trim(read_small(path + "/.gitignore").value_or("")) == "*";
}

/// As after `cp .env.example .env`.
bool is_copy_of_template(const std::string& path, std::string_view bytes) {
  const std::string folder(parent_path(path));
  return std::ranges::any_of(tree::entries_in(folder), [&](const tree::Entry& entry) {
    return entry.path.starts_with(".env.") && policy::secrecy_of(entry.path) == policy::Secrecy::none &&
           read_small(join_path(folder, entry.path)) == bytes;
  });
}

}  // namespace

bool CommandGuards::is_awaited() const {
  return is_awaited_ && age() < longest_wait;
}

/// A build that the user runs may copy their `.env` into its output, so that name needs the line's word.
bool CommandGuards::is_likely_output(const std::string& path) const {
  const std::string_view name = base_name(path);
  return std::ranges::count(allowance_.outputs, name) > 0 ||
         (!name.starts_with(".env") &&
          tree::is_within_rebuildable(workspace_, relative_to(path, workspace_.path())));
}

void CommandGuards::add_places(const Places& places, GuardPlan& plan) const {
  for (const auto& [path, place] : places.all()) {
    if (place.since > number_ || place.missing_since) continue;
    Kind kind = place.type == tree::Type::symlink ? Kind::pinned : Kind::read_only;
    if (place.kind == tree::Class::git_data) {
      if (hides_git_) kind = Kind::hidden;
      if (!hides_git_ && has(Permission::git_write)) continue;
    } else if (place.kind == tree::Class::protected_file) {
      if (has(Permission::protected_path) || checks_out()) continue;
    } else if (place.type == tree::Type::folder && is_generated_hooks_folder(path)) {
      kind = has(Permission::git_write) ? Kind::read_only : Kind::copied;
    } else if (checks_out() && is_within(path, workspace_.path()) && !path.contains("/.git/") &&
               !is_within(path, workspace_.git_or_default().common_dir)) {
      continue;
    }
    if (is_within(path, workspace_.path()) || !hides_git_) plan.add({kind, path, place.inode});
  }
}

void CommandGuards::add_secrets(const Situation& situation, GuardPlan& plan, bool is_running) {
  has_spared_secret_ = false;
  for (const tree::Rule& rule : situation.secrets) {
    const std::string& path = rule.place.path;
    if (rule.kind == tree::Class::secret && is_running && is_awaited() && !others_secrets_.contains(path)) {
      has_spared_secret_ = true;
      continue;
    }
    others_secrets_.insert(path);
    // The quarantine opens a folder that a running command has closed.
    if (rule.kind == tree::Class::sealed ? is_running : has(Permission::secret_files)) continue;
    plan.add({Kind::hidden, path, rule.inode});
    for (const std::string& step : rule.place.way) {
      if (step != workspace_.path() && is_within(step, workspace_.path())) plan.add({Kind::pinned, step});
    }
  }
  if (has(Permission::secret_files) || hides_git_) return;
  for (const git_data::GitLayout& git : situation.classes.repositories()) {
    const std::string path = git.common_dir + "/config";
    const std::string text = read_small(path).value_or("");
    std::string shown = git_data::without_url_passwords(text);
    if (shown == text) continue;
    hides_password_ = true;
    plan.add({.kind = Kind::replaced, .path = path, .text = std::move(shown)});
  }
}

Result<std::vector<std::string>> CommandGuards::plan(const Situation& situation,
                                                     std::vector<sandbox::Guard>& guards) {
  std::ranges::copy_if(guards, std::back_inserter(redirections_),
                       [](const sandbox::Guard& guard) { return guard.kind == Kind::redirected; });
  GuardPlan plan(workspace_.path());
  add_places(situation.places, plan);
  add_secrets(situation, plan, false);
  auto crowded = TRY(plan.thin_out());
  plan.append_to(guards);
  return crowded;
}

std::vector<sandbox::Guard> CommandGuards::renewed(const Situation& situation) {
  GuardPlan plan(workspace_.path());
  add_places(situation.places, plan);
  add_secrets(situation, plan, true);
  // Too many for that means a running command that plants them, and it must not get round the others so.
  std::ignore = plan.thin_out();
  std::vector<sandbox::Guard> guards = redirections_;
  plan.append_to(guards);
  return guards;
}

bool CommandGuards::claim_own_files(const std::vector<tree::Rule>& secrets,
                                    const tree::Provenance& provenance) const {
  bool has_claimed = false;
  for (const tree::Rule& rule : secrets) {
    const std::string& path = rule.place.path;
    if (rule.kind != tree::Class::secret || others_secrets_.contains(path) || rule.has_moved) continue;
    const auto bytes = read_small(path);
    if (!bytes) continue;
    // Nothing says who wrote a file. So it must hold nothing of value, or the line must plainly have written
    // it.
    const bool is_output = is_awaited() && !has(Permission::secret_files) && is_likely_output(path);
    if (is_output || policy::is_plain_settings(*bytes) || is_copy_of_template(path, *bytes))
      has_claimed |= provenance.note(tree::Provenance::Fact::agents_own, path, *bytes).has_value();
  }
  return has_claimed;
}

}  // namespace cordon::guards
