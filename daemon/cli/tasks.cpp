// `cordon tasks`: following, reviewing and stopping delegated tasks.

#include <memory>
#include <thread>

#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/lazy_git.h"
#include "cli/subcommand.h"
#include "delegate/model/redactor.h"
#include "delegate/receipt.h"
#include "history/history.h"
#include "ops/claims/binding.h"

namespace cordon::cli {
namespace {

struct TaskFlags {
  std::string id;
  int64_t count = 20;
  bool follow = false;
  bool full = false;
  delegate::Cleanup cleanup;
};

/// A person at the terminal sees every caller's tasks.
struct TaskRun {
  const server::Setup& setup;
  delegate::Registry& registry;
  const TaskFlags& flags;
  bool json;

  Result<delegate::Task> task() const { return registry.find(flags.id, std::nullopt); }

  Result<> print(Printout printout) const { return print_out(std::move(printout), json); }
};

/// Indented, so that nothing in it can pass for a line of Cordon's.
std::string transcript_entry(std::string_view label, std::string_view text, bool full) {
  if (!full) return fmt::format("{} {}\n", label, excerpt(trim(text), 160));
  std::string entry = fmt::format("{}\n", label);
  for (const std::string_view line : split(trim(text), '\n'))
    entry += "    " + history::printable_line(line) + "\n";
  return entry;
}

std::string transcript_of(const delegate::Message& message, bool full) {
  const std::string_view role = message.at("role").as_string();
  const std::string_view content = message.at("content").as_string();
  const char* label = role == "user" ? "told: " : role == "tool" ? "  got:" : "says: ";
  std::string text = content.empty() ? "" : transcript_entry(label, content, full);
  if (const auto* calls = message.if_contains("tool_calls")) {
    for (const boost::json::value& call : calls->as_array()) {
      const boost::json::value& function = call.at("function");
      text += transcript_entry("calls: " + visible(function.at("name").as_string()),
                               function.at("arguments").as_string(), full);
    }
  }
  return text;
}

Result<> show_task(const TaskRun& run) {
  boost::json::array conversation;
  for (size_t seen = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
    // The status first, so that no message comes after the last reading.
    delegate::Task task = TRY(run.task());
    std::vector<delegate::Message> fresh = TRY(run.registry.store().conversation(task.id, seen));
    seen += fresh.size();
    for (delegate::Message& message : fresh) {
      if (!run.json) TRY(write_all(STDOUT_FILENO, transcript_of(message, run.flags.full)));
      if (run.json && run.flags.full) conversation.push_back(std::move(message));
    }
    if (run.flags.follow && delegate::is_live(task.state.status)) continue;
    Printout receipt = printout_of(delegate::receipt_of(TRY(run.registry.report(std::move(task)))));
    if (run.flags.full) receipt.fields["conversation"] = std::move(conversation);
    receipt.text.insert(0, "\n");
    return run.print(std::move(receipt));
  }
}

Result<> print_task_diff(const TaskRun& run) {
  delegate::Task task = TRY(run.task());
  const delegate::TaskReport report = TRY(run.registry.report(std::move(task)));
  const auto [diff, warnings] =
      TRY(delegate::diff_of(run.registry, report, model::Redactor(run.setup.settings.model.api_key)));
  if (run.json)
    return run.print({.fields = {{"task_id", report.task.id}, {"diff", diff}}, .warnings = warnings});
  for (const std::string& warning : warnings) fmt::print(stderr, "Warning: {}\n", warning);
  if (::isatty(STDOUT_FILENO) == 0) return write_all(STDOUT_FILENO, diff);
  std::string shown;
  for (const std::string_view line : split(diff, '\n')) {
    if (!line.empty()) shown += history::printable_line(line) + "\n";
  }
  return write_all(STDOUT_FILENO, shown);
}

Result<> list_all_tasks(const TaskRun& run) {
  std::vector<delegate::Task> tasks = TRY(run.registry.latest(std::nullopt, run.flags.count));
  return run.print(printout_of(delegate::TaskList{.tasks = std::move(tasks)}));
}

Result<> cancel_any_task(const TaskRun& run) {
  return run.print(printout_of(
      delegate::receipt_of(TRY(run.registry.cancel(run.flags.id, std::nullopt, run.flags.cleanup)))));
}

}  // namespace

void add_task_subcommands(CLI::App& app, Invocation& invocation) {
  CLI::App& parent =
      *app.add_subcommand("tasks", "Follow, review and stop the tasks of the delegate toolset");
  parent.require_subcommand(1)->footer("Example:\n  cordon tasks list");
  add_setting_flags(parent, invocation, settings::Scope::workspace);
  const auto flags = std::make_shared<TaskFlags>();
  const auto add = [&](const char* name, const char* description, const char* example,
                       Result<> (*verb)(const TaskRun&),
                       settings::Scope widest = settings::Scope::workspace) -> CLI::App& {
    const auto action = [flags, verb, &invocation](const server::Setup& setup) -> Result<int> {
      history::History changes(setup.workspace, claims::reader_for(setup.workspace));
      delegate::Registry registry(setup.workspace, changes, lazy_git(setup));
      TRY(verb({setup, registry, *flags, invocation.json}));
      return 0;
    };
    CLI::App& added = add_subcommand(parent, invocation, name, description, example, widest, action);
    add_json_flag(added, invocation);
    if (verb != list_all_tasks)
      added.add_option("ID", flags->id, "As `cordon tasks list` shows it")->type_name("")->required();
    return added;
  };

  add("list", "Show the latest tasks", "cordon tasks list -n 5", list_all_tasks)
      .add_option("-n,--count", flags->count, "How many to show (default 20)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  CLI::App& show = add("show", "Show a task's steps and its receipt",
                       "cordon tasks show task-3f9a1c2e7b04 --follow", show_task);
  show.add_flag("-f,--follow", flags->follow, "Go on until the task ends");
  show.add_flag("--full", flags->full, "Show each message whole");
  add("diff", "Print a task's patches as one unified diff",
      "cordon tasks diff task-3f9a1c2e7b04 | cordon patch", print_task_diff);
  CLI::App& cancel =
      add("cancel", "Stop a task and its commands, whichever daemon runs it",
          "cordon tasks cancel task-3f9a1c2e7b04 --revert", cancel_any_task, settings::Scope::sandbox);
  cancel.add_flag("--revert", flags->cleanup.revert, "Also take back its patches and remove its worktree");
  cancel.add_flag("--remove-worktree", flags->cleanup.remove_worktree,
                  "Also delete its worktree with all that it holds");
}

}  // namespace cordon::cli
