#include "commands/cell/users_git.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "commands/cell/system_view.h"
#include "policy/hosts.h"
#include "policy/options.h"
#include "policy/path_classes.h"
#include "workspace/git_data/config.h"
#include "workspace/git_data/urls.h"

namespace cordon::cell {
namespace {

using git_data::GitSetting;
using git_data::GitSettings;

/// Each section with its names, separated by spaces. None of these can name a program or hold a credential.
constexpr auto carried_settings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"user", "name email useconfigonly"},
    {"author", "name email"},
    {"committer", "name email"},
    {"core", "autocrlf eol safecrlf ignorecase filemode symlinks whitespace commentchar commentstring"},
    {"am", "keepcr threeway messageid"},
    {"apply", "whitespace ignorewhitespace"},
    {"branch", "autosetupmerge autosetuprebase"},
    {"checkout", "defaultremote guess"},
    {"clone", "defaultremotename"},
    {"commit", "cleanup"},
    {"fetch", "prune prunetags all recursesubmodules fsckobjects"},
    {"format", "signoff subjectprefix"},
    // Without these, a gc in the sandbox would discard what the user chose to keep.
    {"gc", "auto pruneexpire reflogexpire reflogexpireunreachable rerereresolved rerereunresolved"},
    {"i18n", "commitencoding"},
    {"init", "defaultbranch defaultobjectformat"},
    {"lfs", "fetchinclude fetchexclude"},
    {"maintenance", "auto"},
    {"merge", "conflictstyle ff autostash log renames renamelimit directoryrenames renormalize"},
    {"notes", "rewriteref rewritemode"},
    {"pull", "rebase ff autostash"},
    {"push", "default autosetupremote followtags recursesubmodules useforceifincludes"},
    {"rebase", "autostash autosquash updaterefs forkpoint rebasemerges missingcommitscheck"},
    {"rerere", "enabled autoupdate"},
    {"revert", "reference"},
    {"stash", "index"},
    {"submodule", "recurse"},
    {"transfer", "fsckobjects"},
    {"worktree", "guessremote"},
});

constexpr size_t max_hook_files = 256;
/// Enough for a hook that runs each script in a folder such as `pre-commit.d`.
constexpr int max_hook_depth = 1;

bool is_carried(const git_data::GitKey& key) {
  return !key.subsection && std::ranges::any_of(carried_settings, [&](const auto& row) {
    return row.first == key.section && std::ranges::count(split(row.second, ' '), key.name) > 0;
  });
}

class UsersGitCopier {
 public:
  UsersGitCopier(const workspace::Workspace& workspace, const std::string& own_folder)
      : workspace_(workspace), own_folder_(own_folder) {}

  UsersGit copy() && {
    add_attributes(workspace_.user().config + "/git/attributes", copy_.settings);
    for (const git_data::ConditionalSettings& part : workspace_.global_git_config().parts) {
      GitSettings settings;
      GitSettings signing;
      for (const GitSetting& setting : part.settings) {
        add(setting, settings);
        add_signing(setting, signing);
      }
      add_under(part.conditions, std::move(settings), copy_.settings);
      add_under(part.conditions, std::move(signing), copy_.signing);
    }
    if (const auto git = workspace_.git()) add_stand_ins(*git);
    return std::move(copy_);
  }

 private:
  void add_under(const std::vector<std::string>& conditions, GitSettings settings, GitSettings& all) {
    if (settings.empty()) return;
    for (const std::string& condition : std::views::reverse(conditions)) {
      const std::string file = add_file("included", git_data::git_config_text(settings));
      settings = {{fmt::format("includeIf.{}.path", condition), file}};
    }
    all.insert(all.end(), settings.begin(), settings.end());
  }

  void add_signing(const GitSetting& setting, GitSettings& settings) {
    // The proxy's monitor picks the key, but git wants to know that there is one.
    const bool names_key = policy::listed("user.signingkey gpg.ssh.defaultkeycommand", setting.key);
    if (names_key) settings.push_back({"user.signingKey", "kept-outside-the-sandbox"});
    if (policy::listed("commit.gpgsign tag.gpgsign tag.forcesignannotated gpg.format", setting.key))
      settings.push_back(setting);
    copy_.signs |= !settings.empty();
  }

  void add_stand_ins(const git_data::GitLayout& git) {
    const GitSettings repository = git_data::read_included_config(git, workspace_.user().home);
    copy_.signs |= git_data::find_setting(repository, "user.signingkey").has_value();
    for (const GitSetting& setting : repository) {
      if (!setting.key.starts_with("remote.") || !setting.key.ends_with("url")) continue;
      // Only for the repository's own remotes, so that a public dependency is still fetched without a login.
      for (const char* rule : {"insteadof", "pushinsteadof"}) {
        const std::string url =
            git_data::rewritten_url(workspace_.global_git_config().settings, rule, setting.value);
        if (url != setting.value && policy::parse_ssh_remote(url))
          copy_.settings.push_back({fmt::format("url.{}.{}", url, rule), setting.value});
      }
    }
    for (const char* key : {"core.attributesfile", "core.excludesfile", "core.hookspath"}) {
      const auto own = git_data::find_setting(repository, key);
      const std::string named = expanded(
          own.value_or(git_data::find_setting(workspace_.global_git_config().settings, key).value_or("")));
      // A global one is pointed at its copy, unless it starts from the work tree.
      if (named.empty() || (!own && named.starts_with('/'))) continue;
      const std::string path = normalize_path(git_data::path_from(git.top, named));
      if (workspace::is_within_any(path, {"/dev", "/proc", "/sys"})) continue;
      const auto traced = trace(path);
      // A daemon that was taken over could have written the setting.
      if (is_shared(path) || !traced || is_within(workspace_.user().home, traced->real) ||
          is_within(workspace_.path(), traced->real) ||
          policy::secrecy_of(traced->real.substr(1)) != policy::Secrecy::none)
        continue;
      const std::string name = new_name("named");
      if (traced->is_folder) copy_hooks(path, name, 0);
      copy_.files.push_back({traced->is_folder ? name + "/.keep" : name, read(path).value_or("")});
      copy_.stand_ins[path] = name;
    }
  }

  void add(const GitSetting& setting, GitSettings& settings) {
    const git_data::GitKey key = git_data::split_git_key(setting.key);
    if (is_carried(key)) settings.push_back(setting);
    if (key.section == "filter" && key.subsection) add_filter(setting, settings);
    if (setting.key == "core.attributesfile") add_attributes(expanded(setting.value), settings);
    if (setting.key == "core.hookspath") add_hooks(expanded(setting.value), settings);
  }

  std::string expanded(std::string_view path) const {
    constexpr std::string_view mark = ":(optional)";
    if (path.starts_with(mark)) path.remove_prefix(mark.size());
    return git_data::expand_path(path, workspace_.user().home).value_or("");
  }

  /// Whether git finds the same thing at `path` in the sandbox. Any other path in the home folder would lead
  /// to the sandbox's home, which commands can write.
  bool is_shared(const std::string& path) const {
    const std::string plain = normalize_path(path);
    return !path.starts_with('/') || is_within(plain, workspace_.path()) ||
           (is_system_path(plain) && real_path(path) == plain && !is_within(plain, workspace_.user().home));
  }

  /// Follows no symlink in the workspace, where a command could have put it.
  Result<workspace::HostPath> trace(const std::string& path) const {
    return workspace::trace_host_path(path, {workspace_.path()});
  }

  std::optional<std::string> read(const std::string& path) const {
    const auto traced = trace(path);
    if (!traced) return std::nullopt;
    return git_data::read_file(traced->real, git_data::Symlinks::refuse).value_or(std::nullopt);
  }

  std::string new_name(std::string_view kind) { return fmt::format("git/{}-{}", kind, ++named_); }

  /// Gives the path at which commands see it.
  std::string add_file(std::string_view kind, std::string text) {
    copy_.files.push_back({new_name(kind), std::move(text)});
    return join_path(own_folder_, copy_.files.back().path);
  }

  /// Git skips a filter that it does not know, so in the sandbox it would commit in the clear what the user's
  /// git encrypts. Marking each filter as required, with no program, makes it refuse instead. Git LFS is
  /// copied with its programs, since they are no secret.
  void add_filter(const GitSetting& setting, GitSettings& settings) const {
    const std::string filter = setting.key.substr(0, setting.key.rfind('.'));
    if (filter == "filter.lfs" && setting.value.starts_with("git-lfs ")) settings.push_back(setting);
    if (setting.key.ends_with(".smudge") || setting.key.ends_with(".required")) return;
    settings.push_back({filter + ".required", "true"});
    // A filter that only cleans, as those for notebooks do, need not stop a checkout.
    if (!changes_checkouts(filter)) settings.push_back({filter + ".smudge", "cat"});
  }

  bool changes_checkouts(const std::string& filter) const {
    const auto smudges = [&](const GitSetting& setting) {
      return setting.key == filter + ".process" ||
             (setting.key == filter + ".smudge" && setting.value != "cat");
    };
    return std::ranges::any_of(workspace_.global_git_config().parts,
                               [&](const auto& part) { return std::ranges::any_of(part.settings, smudges); });
  }

  void add_attributes(const std::string& path, GitSettings& settings) {
    if (is_shared(path)) return settings.push_back({"core.attributesFile", path});
    std::optional<std::string> text = read(path);
    struct stat status{};
    if (!text && ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
        ::access(path.c_str(), R_OK) == 0) {
      // The user's git reads it, and it may give any file a filter.
      text = "* filter=cordon-cannot-copy-your-attributes-file\n";
      settings.push_back({"filter.cordon-cannot-copy-your-attributes-file.required", "true"});
    }
    settings.push_back({"core.attributesFile", add_file("attributes", text.value_or(""))});
  }

  /// The user's git runs these hooks and not the repository's, so the sandbox's does too.
  void add_hooks(const std::string& path, GitSettings& settings) {
    if (is_shared(path)) return settings.push_back({"core.hooksPath", path});
    const std::string name = new_name("hooks");
    copy_hooks(path, name, 0);
    settings.push_back({"core.hooksPath", join_path(own_folder_, name)});
  }

  /// Every copy is executable, so it takes only programs, and the shell files beside the hooks that they
  /// load.
  void copy_hooks(const std::string& folder, const std::string& target, int depth) {
    const auto traced = trace(folder);
    if (!traced || !traced->is_folder) return;
    const Fd listing(::open(traced->real.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    std::vector<std::string> names = list_names(listing.get()).value_or(std::vector<std::string>());
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    std::ranges::sort(names);
    for (const std::string& name : names) {
      const std::string path = join_path(traced->real, name);
      const bool is_wanted = ::access(path.c_str(), X_OK) == 0 || name.ends_with(".sh");
      if (!is_wanted || hook_files_ >= max_hook_files || policy::secrecy_of(name) != policy::Secrecy::none)
        continue;
      if (auto text = read(path)) {
        copy_.files.push_back({join_path(target, name), std::move(*text)});
        ++hook_files_;
      }
    }
    if (depth == max_hook_depth) return;
    for (const std::string& name : names)
      copy_hooks(join_path(traced->real, name), join_path(target, name), depth + 1);
  }

  const workspace::Workspace& workspace_;
  const std::string& own_folder_;
  UsersGit copy_;
  size_t named_ = 0;
  size_t hook_files_ = 0;
};

}  // namespace

UsersGit copy_users_git(const workspace::Workspace& workspace, const std::string& own_folder) {
  return UsersGitCopier(workspace, own_folder).copy();
}

}  // namespace cordon::cell
