#include "policy/git_calls.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"
#include "policy/hosts.h"
#include "policy/paths.h"

namespace cordon::policy {
namespace {

/// For `git -c`.
constexpr std::string_view harmless_settings =
    "user.name user.email core.autocrlf core.filemode core.quotepath color.ui commit.gpgsign=false "
    "tag.gpgsign=false pull.rebase pull.ff push.default init.defaultbranch merge.conflictstyle "
    "advice.detachedhead core.editor=true sequence.editor=true core.pager=cat gc.auto";

/// Subcommands of which only some actions are allowed.
struct GitActions {
  std::string_view subcommand;
  std::string_view allowed;
};

constexpr auto git_actions = std::to_array<GitActions>({
    {"bisect", "start good bad new old skip reset log"},
    {"remote", "add remove rm rename set-url get-url set-head set-branches"},
    {"reflog", "show"},
    {"init", "."},
    {"worktree", "add remove move prune lock unlock"},
    {"submodule", "init update sync deinit add set-branch set-url"},
    {"notes", "add append copy remove"},
    {"sparse-checkout", "init set add reapply disable"},
    {"maintenance", "run"},
    {"lfs", "track untrack fetch pull checkout"},
});

constexpr std::string_view passed_variables =
    "GIT_AUTHOR_NAME GIT_AUTHOR_EMAIL GIT_AUTHOR_DATE GIT_COMMITTER_NAME GIT_COMMITTER_EMAIL "
    "GIT_COMMITTER_DATE "
    "GIT_LFS_SKIP_SMUDGE GIT_MERGE_AUTOEDIT GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_LITERAL_PATHSPECS "
    "GIT_REFLOG_ACTION HUSKY LEFTHOOK SKIP PRE_COMMIT_ALLOW_NO_CONFIG CI NO_COLOR TZ LANG LC_ALL";

bool looks_like_option(std::string_view text) {
  return text.size() > 1 && text[0] == '-' && text[1] != ' ';
}

/// These placeholders check signatures, and gpg's configuration lies in a home that commands can write.
bool runs_gpg(std::string_view format) {
  return format.contains("signature") || (format.contains('%') && format.contains('G'));
}

bool is_allowed_option(const GitCommand& git, const Option& option) {
  const GitSubcommand& subcommand = *git.subcommand;
  if (option.value) {
    const std::string& value = option.value->text;
    // Were the table wrong about which options take a value, git would read this one as an option.
    const bool is_message = listed("commit tag merge", git.name) && listed("-m --message", option.name);
    if (looks_like_option(value) && option.name != "--sort" && !is_message) return false;
    if (listed("--format --pretty --sort", option.name) && runs_gpg(value)) return false;
  }
  if (listed(subcommand.valued, option.name) || listed(subcommand.flags, option.name)) return true;
  return option.name.starts_with("--no-") && listed(subcommand.flags, "--" + option.name.substr(5));
}

bool is_allowed_global_option(const Option& option) {
  if (option.name != "-c" || !option.value)
    return listed("-C -P --no-pager --literal-pathspecs", option.name);
  const std::string setting = to_lower(option.value->text);
  return listed(harmless_settings, setting) ||
         listed(harmless_settings, setting.substr(0, setting.find('=')));
}

}  // namespace

bool is_plain_git(const GitCommand& git) {
  const GitSubcommand* subcommand = git.subcommand;
  if (subcommand == nullptr || subcommand->flags.empty()) return false;
  const Arguments& arguments = git.arguments;
  for (const auto& [name, allowed] : git_actions) {
    if (name == git.name && !arguments.operands.empty() && !listed(allowed, arguments.operand(0)))
      return false;
  }
  if (git.name == "config" && (arguments.has("-f --file") || arguments.operand(0) == "edit")) return false;
  // An operand may start with a dash only where no option could take the "--" before it for its value.
  return std::ranges::all_of(git.global_options, is_allowed_global_option) &&
         std::ranges::all_of(arguments.options,
                             [&](const Option& option) { return is_allowed_option(git, option); }) &&
         (arguments.options.empty() ||
          std::ranges::none_of(arguments.operands, looks_like_option, &Field::text));
}

bool contacts_plain_remotes(const GitCommand& git, const std::vector<Surroundings::Remote>& remotes,
                            const std::string& folder, const Surroundings& surroundings) {
  const std::vector<std::string> addresses = git.addresses(remotes);
  return !addresses.empty() && std::ranges::all_of(addresses, [&](std::string_view url) {
    if (url.starts_with("https://") || url.starts_with("http://") || url.starts_with("git://")) return true;
    if (parse_ssh_remote(url)) return true;
    if (url.starts_with("file:///")) url.remove_prefix(std::string_view("file://").size());
    if (url.find(':') < url.find('/')) return false;
    PathFinder paths(surroundings);
    const auto found = paths.find(folder, url);
    return git.name != "push" || (found && paths.in_workspace(found->path));
  });
}

std::optional<std::vector<std::string>> expand_alias(std::span<const std::string> arguments,
                                                     const GitCommand& git, std::string_view alias) {
  if (!git.global_options.empty() || alias.starts_with('!') ||
      alias.find_first_of("\"'\\") != std::string_view::npos)
    return std::nullopt;
  std::vector<std::string> expanded;
  for (const std::string_view word : split(alias, ' ')) {
    if (!word.empty()) expanded.emplace_back(word);
  }
  expanded.insert(expanded.end(), arguments.begin() + 1, arguments.end());
  return expanded;
}

bool keeps_out_of_git_data(const GitCommand& git, const std::string& folder,
                           const Surroundings& surroundings) {
  if (!listed("mv worktree submodule", git.name)) return true;
  PathFinder paths(surroundings);
  return std::ranges::all_of(git.arguments.operands, [&](const Field& operand) {
    if (!operand.is_literal()) return true;
    const auto found = paths.find(folder, operand.text);
    return found && !to_lower(found->path + "/").contains("/.git/");
  });
}

bool could_expand_to(Fields words, std::span<const std::string> arguments) {
  // As for a pattern in which each word that is not literal is a "*".
  size_t word = 0;
  std::optional<std::pair<size_t, size_t>> retry;
  for (size_t at = 0; at < arguments.size();) {
    if (word < words.size() && !words[word].is_literal()) {
      retry = {++word, at};
    } else if (word < words.size() && words[word].text == arguments[at]) {
      ++word;
      ++at;
    } else if (retry) {
      word = retry->first;
      at = ++retry->second;
    } else {
      return false;
    }
  }
  return std::ranges::none_of(words.subspan(word), &Field::is_literal);
}

bool installs_hooks(const GitCommand& git) {
  return git.name == "config" && git.arguments.operands.size() == 2 &&
         equals_ignoring_case(git.arguments.operand(0), "core.hooksPath");
}

bool is_lfs_hook(std::string_view name, std::string_view text) {
  constexpr std::string_view start = "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { ";
  const std::string end = fmt::format("; exit 2; }}\ngit lfs {} \"$@\"\n", name);
  if (!text.starts_with(start) || !text.ends_with(end) || text.size() < start.size() + end.size() ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") != std::string_view::npos) {
    return false;
  }
  // Between them it prints a message in double quotes.
  const std::vector<std::string_view> parts =
      split(text.substr(start.size(), text.size() - start.size() - end.size()), '"');
  const auto is_text = [](std::string_view part) {
    return part.find_first_of("$`") == std::string_view::npos && !part.ends_with('\\');
  };
  return std::ranges::all_of(parts, is_text) &&
         ((parts.size() == 3 && parts[0] == "echo >&2 " && parts[2].empty()) ||
          (parts.size() == 5 && parts[0] == "printf >&2 " && parts[1] == R"(\n%s\n\n)" && parts[2] == " " &&
           parts[4].empty()));
}

bool takes_change_to(const GitCommand& git, std::string_view folder, std::string_view file) {
  const Arguments& arguments = git.arguments;
  // It may be an alias.
  if (git.subcommand == nullptr) return arguments.has("-a -A --all");
  Fields paths = arguments.operands;
  if (git.name == "stash") {
    if (!paths.empty() && listed("list show pop apply drop clear branch store", paths.front().text))
      return false;
    paths = arguments.operand(0) == "push" ? paths.subspan(1) : Fields();
    if (paths.empty()) return !arguments.has("-S --staged");
  }
  if (!listed("add stage commit stash", git.name) || arguments.has("--dry-run")) return false;
  if (paths.empty())
    return arguments.has("-a -A --all --pathspec-from-file") ||
           (git.name != "commit" && arguments.has("-u --update"));
  return std::ranges::any_of(paths, [&](const Field& path) {
    const std::string named =
        normalize_path(path.text.starts_with('/') ? path.text : join_path(folder, path.text));
    return path.text.starts_with(':') || is_within(file, named) ||
           ::fnmatch(named.c_str(), std::string(file).c_str(), 0) == 0;
  });
}

bool makes_repository(const GitCommand& git) {
  return listed("init clone worktree submodule", git.name);
}

GitVariable judge_git_variable(std::string_view name, std::string_view value) {
  if (listed(passed_variables, name)) return GitVariable::passed;
  if (name.starts_with("GIT_TRACE") || name.starts_with("LD_") ||
      listed("HOME XDG_CONFIG_HOME GCONV_PATH", name))
    return GitVariable::dropped;
  if (!name.starts_with("GIT_")) return GitVariable::passed_for_hooks;
  const bool is_idle = listed("GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER", name) &&
                       (value.empty() || listed("true : cat", value));
  return is_idle ? GitVariable::dropped : GitVariable::refused;
}

}  // namespace cordon::policy
