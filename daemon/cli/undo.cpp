// `cordon undo`.
#include <algorithm>
#include <set>

#include "base/text.h"
#include "cli/applied.h"
#include "cli/lazy_git.h"
#include "cli/selection.h"
#include "cli/subcommand.h"
#include "history/recorder/ledger.h"
#include "ops/claims/binding.h"

namespace cordon::cli {
namespace {

struct UndoCommand {
  SelectionWords selection;
  history::UndoOptions options{.caller = std::string(history::user_caller)};
};

/// Names the files whose undone changes are in a commit that still stands. Empty if there are none, or git
/// cannot say.
std::string committed_warning(const server::Setup& setup, const history::History::Undone& undone) {
  const std::string& then = undone.oldest.head;
  const std::string now = history::head_of(setup.workspace);
  const auto moves_head = [](const history::FileReport& file) {
    return file.path == ".git/HEAD" || file.path.starts_with(".git/refs/heads/");
  };
  if (!setup.workspace.git() || (then == now && !now.empty()) ||
      std::ranges::any_of(undone.report.files, moves_head))
    return "";

  git::Call log{{"log", "--format=", "--name-only", "--no-renames", "--relative", "-z"},
                git::Rights::read_only};
  log.arguments.push_back(then.empty() ? fmt::format("--since=@{} +0000", undone.oldest.time)
                                       : then + "..HEAD");
  const Result<git::Answer> answer = lazy_git(setup)(log);
  if (!answer || !answer->succeeded()) return "";
  const std::vector<std::string_view> listed = split(answer->output, '\0');
  const std::set committed(listed.begin(), listed.end());
  std::vector<std::string> paths;
  for (const history::FileReport& file : undone.report.files) {
    if (committed.contains(file.path) || (!file.old_path.empty() && committed.contains(file.old_path)))
      paths.push_back(file.path);
  }
  if (paths.empty()) return "";
  return fmt::format(
      "This reverses work that has since been committed, in {}. The commits stay, so Git shows the undo as a "
      "change.",
      excerpt(join(paths, ", "), 500));
}

Result<int> run_undo(const server::Setup& setup, UndoCommand command, const Invocation& invocation) {
  Selected selected = TRY(read_selection(command.selection, invocation.after_dashes, setup.workspace));
  command.options.paths = std::move(selected.paths);
  auto undone = history::History(setup.workspace, claims::reader_for(setup.workspace))
                    .undo(selected.entries, command.options);
  if (!undone) return print_applied(std::unexpected(std::move(undone.error())), invocation.json);
  if (std::string warning = committed_warning(setup, *undone); !warning.empty())
    undone->report.warnings.push_back(std::move(warning));
  if (const history::Entry& entry = undone->oldest; !invocation.json && !entry.title.empty())
    TRY(write_all(STDOUT_FILENO, fmt::format("{} {}: {}\n", history::kind_name(entry.kind), entry.id,
                                             excerpt(entry.title))));
  return print_applied(std::move(undone->report), invocation.json);
}

}  // namespace

void add_undo_subcommand(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<UndoCommand>();
  const auto action = [command, &invocation](const server::Setup& setup) {
    return run_undo(setup, *command, invocation);
  };
  CLI::App& app = add_subcommand(
      parent, invocation, "undo", "Take back the latest patch or command, or others, keeping later edits",
      "cordon undo\n  cordon undo 12 -- src/app.py\n  cordon undo --since 10m --dry-run",
      settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  add_selection_options(app, command->selection);
  app.add_flag("--dry-run", command->options.dry_run, "Check without writing");
  app.add_flag("--force", command->options.force,
               "Overwrite later edits that are in the way. They stay in the history");
  add_claim_option(app, command->options.claim_id);
}

}  // namespace cordon::cli
