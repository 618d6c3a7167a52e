#include "policy/git_line.h"

#include <algorithm>
#include <array>

#include "base/path.h"
#include "base/text.h"
#include "policy/git_commands.h"
#include "policy/paths.h"
#include "policy/shell_parser.h"

namespace cordon::policy {
namespace {

/// Not printf or test, which can assign variables and evaluate subscripts.
constexpr std::string_view harmless_builtins = "echo true false : pwd exit";
constexpr std::string_view harmless_settings =
    "user.name user.email core.autocrlf core.filemode pull.rebase pull.ff push.default init.defaultbranch";

/// Subcommands of which only some actions are allowed.
struct GitActions {
  std::string_view subcommand;
  std::string_view allowed;
};

constexpr auto git_actions = std::to_array<GitActions>({
    {"bisect", "start good bad new old skip reset log"},
    {"remote", "add remove rm rename set-url get-url"},
    {"reflog", "show"},
    {"config", harmless_settings},
    {"init", "."},
});

/// In the order of Statement::Joint.
constexpr auto joint_symbols = std::to_array<std::string_view>({"; ", " && ", " || ", " | "});

bool looks_like_option(std::string_view text) {
  return text.size() > 1 && text[0] == '-' && text[1] != ' ';
}

/// These placeholders check signatures, and gpg's configuration lies in a home that commands can write.
bool runs_gpg(std::string_view format) {
  return format.contains("signature") || (format.contains('%') && format.contains('G'));
}

bool is_allowed_option(const GitSubcommand& subcommand, const Option& option) {
  if (option.value) {
    const std::string& value = option.value->text;
    // Were the table wrong about which options take a value, git would read this one as an option.
    if (option.value->is_glob || (looks_like_option(value) && option.name != "--sort")) return false;
    if (listed("--format --pretty --sort", option.name) && runs_gpg(value)) return false;
  }
  if (listed(subcommand.valued, option.name) || listed(subcommand.flags, option.name)) return true;
  return option.name.starts_with("--no-") && listed(subcommand.flags, "--" + option.name.substr(5));
}

/// A glob is written back unquoted, so it must be plain, and must not match a file that is named like an
/// option. No option of `add` does harm.
bool is_allowed_operand(const GitCommand& git, const Field& operand) {
  if (looks_like_option(operand.text)) return false;
  if (!operand.is_glob) return true;
  const auto is_plain = [](char c) {
    return shell::is_name_character(c) || std::string_view("*?./-").contains(c);
  };
  if (!std::ranges::all_of(operand.text, is_plain)) return false;
  return git.name == "add" ||
         (listed("rm restore checkout reset diff commit", git.name) && operand.text.find_first_of("*?") != 0);
}

bool is_allowed_git(const GitCommand& git) {
  const GitSubcommand* subcommand = git.subcommand;
  if (subcommand == nullptr || subcommand->flags.empty()) return false;
  const Arguments& arguments = git.arguments;
  for (const auto& [name, allowed] : git_actions) {
    if (name == git.name && !arguments.operands.empty() && !listed(allowed, to_lower(arguments.operand(0)))) {
      return false;
    }
  }
  if (git.name == "config" && arguments.has("-f --file")) return false;
  return std::ranges::all_of(arguments.options,
                             [&](const Option& option) { return is_allowed_option(*subcommand, option); }) &&
         std::ranges::all_of(arguments.operands,
                             [&](const Field& operand) { return is_allowed_operand(git, operand); });
}

std::optional<std::string> write_redirection(const shell::Redirection& redirection) {
  using Kind = shell::Redirection::Kind;
  const std::string& target = redirection.target->text;
  if (target.contains(shell::unknown)) return std::nullopt;
  if (!redirection.descriptor.empty() && !listed("1 2", redirection.descriptor)) return std::nullopt;
  if (redirection.kind == Kind::text) {
    if (!redirection.replaces_stdin() || !target.ends_with('\n')) return std::nullopt;
    return " <<<" + shell_quote(std::string_view(target).substr(0, target.size() - 1));
  }
  if (!listed(redirection.kind == Kind::duplicate ? "1 2" : "/dev/null", target)) return std::nullopt;
  return " " + redirection.descriptor + std::string(redirection.symbol) + target;
}

std::string write_fields(Fields fields) {
  std::string text;
  for (const Field& field : fields) text += " " + (field.is_glob ? field.text : shell_quote(field.text));
  return text;
}

class GitLineWriter {
 public:
  GitLineWriter(std::string folder, const Surroundings& surroundings)
      : surroundings_(surroundings), paths_(surroundings), folder_(std::move(folder)), start_(folder_) {}

  std::optional<std::string> write(const shell::Statement& statement, bool is_first) {
    if (statement.kind != shell::Statement::Kind::simple || statement.prefixed ||
        !statement.assignments.empty() || statement.joint == shell::Statement::Joint::background) {
      return std::nullopt;
    }
    const std::vector<Field> fields = expand(statement.words);
    if (fields.empty() || !std::ranges::all_of(fields, &Field::is_known)) return std::nullopt;
    const std::string& name = fields.front().text;
    const Fields arguments = Fields(fields).subspan(1);

    std::optional<std::string> text;
    if (name == "git") {
      text = write_git(arguments);
    } else if (name == "cd" && is_first && statement.joint != shell::Statement::Joint::pipe) {
      text = write_cd(arguments);
    } else if (listed(harmless_builtins, name) && std::ranges::all_of(arguments, &Field::is_literal)) {
      text = name + write_fields(arguments);
    }
    for (const shell::Redirection& redirection : statement.redirections) {
      const auto written = write_redirection(redirection);
      if (!text || !written) return std::nullopt;
      *text += *written;
    }
    return text;
  }

 private:
  /// Whether git would find the workspace's own repository from there. Any command can make another one, with
  /// hooks and a configuration of its choice.
  bool is_in_own_repository(std::string_view folder) {
    if (!paths_.in_workspace(folder)) return false;
    for (; folder != surroundings_.workspace(); folder = parent_path(folder)) {
      // An earlier command of this line may have created a repository here by the time that git runs.
      if (files_changed_) return false;
      if (surroundings_.is_own_worktree(std::string(folder))) return true;
      for (const std::string_view marker : {".git", "HEAD"}) {
        const auto found = paths_.find(std::string(folder), marker, PathFinder::Last::keep);
        if (!found || found->kind != PathFinder::Kind::missing) return false;
      }
    }
    return true;
  }

  /// The `-c core.hooksPath=` option for git in a linked worktree. A branch or a command can put anything in
  /// that worktree's hooks folder, so the workspace's is used instead. Nothing if the setting is unclear.
  std::optional<std::string> write_hooks_option(std::string_view folder) const {
    for (; folder != surroundings_.workspace(); folder = parent_path(folder)) {
      if (!surroundings_.is_own_worktree(std::string(folder))) continue;
      auto hooks = surroundings_.hooks_for_worktree(std::string(folder));
      if (!hooks || hooks->empty()) return hooks;
      return " -c " + shell_quote("core.hooksPath=" + *hooks);
    }
    return "";
  }

  Folder existing_folder(const Field& target) {
    auto found = target.is_literal() ? paths_.find(folder_, target.text) : std::nullopt;
    if (!found || found->kind != PathFinder::Kind::folder) return std::nullopt;
    return std::move(found->path);
  }

  std::optional<std::string> write_cd(Fields arguments) {
    if (arguments.size() != 1 || arguments.front().text.starts_with('-')) return std::nullopt;
    const Folder target = existing_folder(arguments.front());
    // Should the cd fail, what follows runs where the line started.
    if (!target || !is_in_own_repository(start_)) return std::nullopt;
    folder_ = *target;
    return "cd " + shell_quote(folder_);
  }

  std::optional<std::string> write_git(Fields fields) {
    std::string text = "git";
    Folder folder = folder_;
    if (fields.size() > 2 && fields[0].text == "-C") {
      folder = existing_folder(fields[1]);
      if (folder) text += " -C " + shell_quote(*folder);
      fields = fields.subspan(2);
    }
    if (!fields.empty() && listed("--no-pager -P", fields[0].text)) {
      text += " --no-pager";
      fields = fields.subspan(1);
    }
    const GitCommand git = read_git_command(fields);
    if (!is_allowed_git(git) || fields.front().text != git.name) return std::nullopt;
    if (!folder || !is_in_own_repository(*folder) || !is_in_own_repository(start_)) return std::nullopt;
    // If an earlier cd fails, git runs in the folder where the line started. So where `folder` needs no hooks
    // option, use that of the starting folder.
    const auto hooks = write_hooks_option(*folder);
    const auto hooks_at_start = write_hooks_option(start_);
    if (!hooks || !hooks_at_start) return std::nullopt;
    text += hooks->empty() ? *hooks_at_start : *hooks;
    if (git.contacts_remote() && !contacts_only_servers(git)) return std::nullopt;
    if (git.name == "mv" && !moves_within_work_tree(git, *folder)) return std::nullopt;

    const bool rewrites = git.writes() && git.subcommand->effect == GitSubcommand::Effect::rewrites;
    files_changed_ |= rewrites;
    links_changed_ |= rewrites && git.name != "mv";
    remotes_changed_ |= git.name == "remote" && git.writes();
    return text + write_fields(fields);
  }

  /// Whether every remote is reached over HTTP or git://. A local remote would run its own hooks, and ssh
  /// whatever its configuration names.
  bool contacts_only_servers(const GitCommand& git) {
    if (!remotes_) remotes_ = surroundings_.git_remotes();
    const std::vector<std::string> addresses = git.addresses(*remotes_);
    return !remotes_changed_ && !addresses.empty() &&
           std::ranges::all_of(addresses, [](std::string_view url) {
             return url.starts_with("https://") || url.starts_with("http://") || url.starts_with("git://");
           });
  }

  /// `git mv` renames before it checks the new name, so it would put a file into .git, also through a
  /// symlink.
  bool moves_within_work_tree(const GitCommand& git, const std::string& folder) {
    if (links_changed_) return false;
    for (const Field& operand : git.arguments.operands) {
      const auto found = paths_.find(folder, operand.text);
      if (!found || found->through_symlink || !paths_.in_workspace(found->path)) return false;
      if (to_lower(found->path + "/").contains("/.git/")) return false;
      // A folder takes its symlinks along.
      links_changed_ |= found->kind == PathFinder::Kind::folder && &operand != &git.arguments.operands.back();
    }
    return true;
  }

  const Surroundings& surroundings_;
  PathFinder paths_;
  std::string folder_;
  std::string start_;
  std::optional<std::vector<Surroundings::Remote>> remotes_;
  // What earlier commands of the line may have changed since the surroundings were looked at.
  bool files_changed_ = false;
  bool links_changed_ = false;
  bool remotes_changed_ = false;
};

}  // namespace

std::optional<std::string> as_git_line(const shell::Script& script, const std::string& folder,
                                       const Surroundings& surroundings) {
  GitLineWriter writer(folder, surroundings);
  std::string line;
  for (const shell::Statement& statement : script) {
    const auto text = writer.write(statement, &statement == &script.front());
    if (!text) return std::nullopt;
    line += *text;
    if (&statement != &script.back()) line += joint_symbols.at(static_cast<size_t>(statement.joint));
  }
  return line;
}

}  // namespace cordon::policy
