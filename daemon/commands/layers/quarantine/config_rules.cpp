#include "commands/layers/quarantine/config_rules.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"
#include "workspace/git_data/files.h"

namespace cordon::quarantine {
namespace {

using git_data::git_config_text;
using git_data::GitKey;
using git_data::GitSetting;
using git_data::split_git_key;
using Settings = git_data::GitSettings;

enum class Value { any, listed, remote, work_tree, bare, strategy, alias };

struct AllowedKeys {
  /// With ".*" where it may have any subsection.
  std::string_view section;
  /// Separated by spaces, or "*" for all.
  std::string_view names;
  Value value = Value::any;
  /// For Value::listed, separated by "|".
  std::string_view listed = {};
};

/// A key stays out if it names a program, a file that git would read or write for the user, or text for a
/// rebase's list of steps, or if it turns off a check or makes git discard history sooner.
constexpr auto allowed_keys = std::to_array<AllowedKeys>({
    {"core",
     "repositoryformatversion filemode logallrefupdates ignorecase precomposeunicode symlinks autocrlf "
     "eol safecrlf quotepath abbrev whitespace compression longpaths untrackedcache commitgraph "
     "preloadindex sparsecheckout sparsecheckoutcone multipackindex splitindex bigfilethreshold fscache"},
    // A longer one would start lines of a rebase's list of steps, and could spell a step.
    {"core", "commentchar commentstring", Value::listed, "auto|#|;|@|!|$|%|^|&|:|*|//"},
    {"core", "fsmonitor", Value::listed, "false"},
    {"core", "bare", Value::bare},
    {"core", "worktree", Value::work_tree},
    {"extensions", "worktreeconfig objectformat compatobjectformat relativeworktrees preciousobjects"},
    // Any other value can name a folder, in which git would then write the refs.
    {"extensions", "refstorage", Value::listed, "files|reftable"},
    {"extensions", "partialclone", Value::remote},
    {"user", "name email useconfigonly"},
    {"author", "name email"},
    {"committer", "name email"},
    {"remote", "pushdefault", Value::remote},
    {"remote.*", "url pushurl", Value::remote},
    {"remote.*",
     "fetch push mirror tagopt prune prunetags promisor partialclonefilter followremotehead skipfetchall "
     "skipdefaultupdate gh-resolved glab-resolved"},
    {"branch", "autosetupmerge autosetuprebase sort"},
    {"branch.*", "remote pushremote", Value::remote},
    {"branch.*",
     "merge rebase description vscode-merge-base gh-merge-base github-pr-owner-number github-pr-base-branch"},
    {"submodule", "active recurse fetchjobs"},
    {"submodule.*", "url", Value::remote},
    {"submodule.*", "update", Value::listed, "checkout|rebase|merge|none"},
    {"submodule.*", "active branch ignore shallow fetchrecursesubmodules"},
    {"advice", "*"},
    {"alias", "*", Value::alias},
    {"am", "threeway keepcr"},
    {"apply", "whitespace ignorewhitespace"},
    {"blame", "date showemail ignorerevsfile markignoredlines markunblamablelines"},
    {"checkout", "defaultremote guess workers"},
    {"color", "*"},
    {"color.*", "*"},
    {"column", "ui branch status tag"},
    {"commit", "gpgsign verbose cleanup status"},
    {"tag", "gpgsign sort"},
    {"diff",
     "algorithm renames renamelimit colormoved colormovedws context interhunkcontext indentheuristic "
     "mnemonicprefix noprefix wserrorhighlight"},
    {"feature", "manyfiles"},
    {"fetch", "prune prunetags parallel writecommitgraph recursesubmodules showforcedupdates"},
    {"format", "signoff subjectprefix"},
    {"gc", "auto autodetach autopacklimit writecommitgraph"},
    {"grep", "linenumber column patterntype"},
    {"http", "postbuffer version lowspeedlimit lowspeedtime"},
    {"maintenance", "auto autodetach strategy"},
    {"maintenance.*", "enabled schedule auto"},
    {"index", "sparse version threads skiphash"},
    {"init", "defaultbranch"},
    // What `git lfs install --local` writes.
    {"filter.lfs", "clean", Value::listed, "git-lfs clean -- %f"},
    {"filter.lfs", "smudge", Value::listed, "git-lfs smudge -- %f|git-lfs smudge --skip -- %f"},
    {"filter.lfs", "process", Value::listed, "git-lfs filter-process|git-lfs filter-process --skip"},
    {"filter.lfs", "required", Value::listed, "true"},
    {"lfs", "repositoryformatversion locksverify fetchinclude fetchexclude concurrenttransfers"},
    {"lfs.*", "access locksverify"},
    {"log", "date decorate follow abbrevcommit"},
    {"merge", "conflictstyle ff renamelimit renames directoryrenames autostash log stat renormalize"},
    {"notes", "displayref rewriteref"},
    {"pack", "threads window windowmemory depth compression usesparse"},
    {"protocol", "version"},
    {"pull", "rebase ff autostash"},
    {"pull", "twohead octopus", Value::strategy},
    {"push", "default autosetupremote followtags useforceifincludes"},
    {"rebase", "autosquash autostash updaterefs forkpoint rebasemerges missingcommitscheck stat"},
    {"receive", "denycurrentbranch"},
    {"rerere", "enabled autoupdate"},
    {"stash", "showpatch showstat showincludeuntracked index"},
    {"status",
     "short branch showuntrackedfiles showstash aheadbehind relativepaths renames submodulesummary"},
    {"uploadpack", "allowfilter allowanysha1inwant allowreachablesha1inwant"},
    {"worktree", "guessremote userelativepaths"},
    // sequencer/opts, which a cherry-pick of several commits leaves when it stops.
    {"options",
     "no-commit edit signoff record-origin allow-ff mainline allow-empty allow-empty-message "
     "keep-redundant-commits drop-redundant-commits strategy-option allow-rerere-auto default-msg-cleanup"},
    {"options", "strategy", Value::strategy},
});

bool is_among(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words, ' '), word) > 0;
}

const AllowedKeys* rule_for(std::string_view key) {
  const GitKey parts = split_git_key(key);
  const std::string section = std::string(parts.section) + (parts.subsection ? ".*" : "");
  const std::string_view exact = key.substr(0, key.rfind('.'));
  const auto* const rule = std::ranges::find_if(allowed_keys, [&](const AllowedKeys& keys) {
    return (keys.section == section || keys.section == exact) &&
           (keys.names == "*" || is_among(parts.name, keys.names));
  });
  return rule == allowed_keys.end() ? nullptr : rule;
}

/// Git runs git-remote-NAME for "NAME::address" and for a scheme that it does not know, and ssh takes a host
/// that starts with "-" for an option.
bool is_harmless_remote(std::string_view url) {
  if (url.starts_with('-') || url.contains("@-") || url.contains("://-") || url.contains("[-")) return false;
  if (std::ranges::any_of(url, [](unsigned char c) { return c < ' '; })) return false;
  const size_t colon = url.find_first_of(":/[");
  if (colon == std::string_view::npos) return true;
  if (url.substr(colon).starts_with("::")) return false;
  return !url.substr(colon).starts_with("://") ||
         is_among(url.substr(0, colon), "https http ssh git file git+ssh ssh+git");
}

/// Git sets `core.worktree` in a submodule's Git folder. With any other target, a checkout could overwrite
/// any of the user's files.
bool is_harmless_work_tree(std::string_view value, const ConfigPlace& place) {
  const std::string target = absolute_from(place.git_folder, value);
  return place.git_folder.contains("/modules/") && is_plain_path(place.git_folder, value) &&
         is_within(target, place.workspace) && target != place.workspace &&
         std::ranges::count(path_components(to_lower(relative_to(target, place.workspace))), ".git") == 0;
}

/// Git runs a bare repository's hooks in its Git folder, so there a relative `core.hooksPath` would lead away
/// from the folder that is guarded.
bool is_harmless_bareness(std::string_view value, const ConfigPlace& place) {
  return value == "false" || std::ranges::count(path_components(to_lower(place.git_folder)), ".git") == 0;
}

/// Most subcommands have some option that runs a program or writes a file, so both are listed.
bool is_harmless_alias(std::string_view value) {
  const std::vector<std::string_view> words = split(value, ' ');
  const auto is_option = [](std::string_view word) {
    return is_among(word,
                    "-1 -b -s -sb -v -vv --short --branch --oneline --graph --decorate --all --stat --cached "
                    "--staged --name-only --name-status HEAD");
  };
  return is_among(words.front(), "status log show diff branch checkout switch commit") &&
         std::all_of(words.begin() + 1, words.end(), is_option);
}

/// Git deletes these sections whole, along with the remote, branch or submodule.
bool is_removable(const GitSetting& setting) {
  const GitKey parts = split_git_key(setting.key);
  return parts.subsection && is_among(parts.section, "remote branch submodule");
}

/// Fast look-up, since a file may have thousands of settings.
class SettingSet {
 public:
  explicit SettingSet(const Settings& settings) {
    for (const GitSetting& setting : settings) members_.emplace(setting.key, setting.value);
  }
  bool has(const GitSetting& setting) const { return members_.contains({setting.key, setting.value}); }

 private:
  std::set<std::pair<std::string_view, std::string_view>> members_;
};

template <class Test>
Settings those_of(Settings settings, Test test) {
  std::erase_if(settings, [&](const GitSetting& setting) { return !test(setting); });
  return settings;
}

std::string changed_keys(const Settings& wanted, const Settings& found) {
  constexpr size_t max_named = 8;
  std::set<std::string> keys;
  for (const auto& [one, other] : {std::tie(wanted, found), std::tie(found, wanted)}) {
    const SettingSet others(other);
    for (const GitSetting& setting : one) {
      if (!others.has(setting)) keys.insert(excerpt(setting.key, 80));
    }
  }
  if (keys.empty()) return "the order of its settings";
  std::vector<std::string> named(keys.begin(), keys.end());
  named.resize(std::min(named.size(), max_named));
  return join(named, ", ") +
         (keys.size() > max_named ? fmt::format(" and {} more", keys.size() - max_named) : "");
}

}  // namespace

std::string absolute_from(std::string_view base, std::string_view path) {
  return normalize_path(git_data::path_from(base, path));
}

bool is_plain_path(std::string_view base, std::string_view path) {
  // After a name, ".." leads wherever that name's symlink does.
  const auto is_up = [](std::string_view name) { return name == ".."; };
  if (path.contains('\0') || !std::ranges::is_partitioned(path_components(path), is_up)) return false;
  return sandbox::open_without_symlinks(absolute_from(base, path), O_PATH) || errno == ENOENT;
}

bool is_builtin_strategy(std::string_view name) {
  return is_among(name, "ort recursive resolve octopus ours subtree");
}

bool are_harmless_apply_options(std::string_view line) {
  constexpr std::string_view starts =
      "--whitespace= --ignore- --directory= --exclude= --include= --reject -C -p -q";
  // Each is in single quotes, after a space. A quote within one would make the pieces come out wrong.
  const auto pieces = split(line, '\'');
  for (size_t i = 0; i < pieces.size(); ++i) {
    const auto is_start = [&](std::string_view start) { return pieces[i].starts_with(start); };
    if (i % 2 == 0 ? !trim(pieces[i]).empty() : std::ranges::none_of(split(starts, ' '), is_start))
      return false;
  }
  return true;
}

bool is_harmless(const GitSetting& setting, const ConfigPlace& place) {
  const AllowedKeys* rule = rule_for(setting.key);
  if (rule == nullptr) return false;
  switch (rule->value) {
    case Value::any:
      return true;
    case Value::remote:
      return is_harmless_remote(setting.value);
    case Value::listed:
      return std::ranges::count(split(rule->listed, '|'), setting.value) > 0;
    case Value::bare:
      return is_harmless_bareness(setting.value, place);
    case Value::alias:
      return is_harmless_alias(setting.value);
    case Value::work_tree:
      return is_harmless_work_tree(setting.value, place);
    case Value::strategy:
      return is_builtin_strategy(setting.value);
  }
  return false;
}

std::optional<std::string_view> local_remote(const GitSetting& setting) {
  if (!setting.key.starts_with("remote.") && !setting.key.starts_with("branch.")) return std::nullopt;
  const AllowedKeys* rule = rule_for(setting.key);
  if (rule == nullptr || rule->value != Value::remote) return std::nullopt;
  const std::string_view url = setting.value;
  if (url.starts_with("file://")) return url.substr(std::min(url.find('/', 7), url.size()));
  return url.find(':') < url.find('/') ? std::nullopt : std::optional(url);
}

std::optional<Repair> repair_config(std::string_view before, std::string_view now, const ConfigPlace& place) {
  const auto found = now.contains('\0') ? std::nullopt : git_data::parse_git_config(now);
  if (!found) return Repair{std::string(before), "text that is no Git configuration"};
  const auto parsed = git_data::parse_git_config(before);
  const Settings old = parsed.value_or(Settings());
  // Git never takes this out, so without it the file was deleted or emptied.
  constexpr std::string_view format = "core.repositoryformatversion";
  if (git_data::find_setting(old, format) && !git_data::find_setting(*found, format))
    return Repair{std::string(before), std::string(format)};
  const SettingSet in_old(old);
  const SettingSet in_found(*found);
  const auto is_guarded = [&](const GitSetting& setting) { return !is_harmless(setting, place); };

  Settings kept = those_of(old, [&](const GitSetting& setting) {
    return in_found.has(setting) || (is_guarded(setting) && !is_removable(setting));
  });
  // The last value of a key wins, so their order counts too.
  const Settings wanted = those_of(kept, is_guarded);
  const Settings guarded = those_of(*found, is_guarded);
  if (wanted == guarded) return std::nullopt;

  const Settings added = those_of(
      *found, [&](const GitSetting& setting) { return !in_old.has(setting) && !is_guarded(setting); });
  Repair repair{std::string(before), changed_keys(wanted, guarded)};
  kept.insert(kept.end(), added.begin(), added.end());
  // The old text, with its comments, serves wherever adding to it gives the right settings.
  if (!added.empty() && !before.empty() && !before.ends_with('\n')) repair.text += '\n';
  repair.text += git_config_text(added);
  if (git_data::parse_git_config(repair.text) != kept) repair.text = git_config_text(kept);
  // A key that a NUL cut short cannot be written anew.
  if (git_data::parse_git_config(repair.text) != kept) repair.text = before;
  return repair;
}

std::optional<Repair> repair_todo(std::string_view before, std::string_view now) {
  const std::vector<std::string_view> old_lines = split(before, '\n');
  const std::set<std::string_view> old(old_lines.begin(), old_lines.end());
  std::vector<std::string> kept;
  size_t dropped = 0;
  for (const std::string_view line : split(now, '\n')) {
    if ((trim(line).starts_with("exec") || trim(line).starts_with('x')) && !old.contains(line)) {
      ++dropped;
      kept.emplace_back("break");
    } else {
      kept.emplace_back(line);
    }
  }
  if (dropped == 0) return std::nullopt;
  return Repair{join(kept, "\n"), dropped == 1 ? "an exec line" : fmt::format("{} exec lines", dropped)};
}

}  // namespace cordon::quarantine
