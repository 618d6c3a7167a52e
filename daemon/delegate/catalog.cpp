#include "delegate/catalog.h"

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "delegate/engine.h"
#include "delegate/receipt.h"
#include "tools/declare/bound.h"

namespace cordon::delegate {
namespace {

constexpr std::string_view delegate_usage =
    "These tools hand a bounded coding task to another model, which works in this workspace's sandbox.\n"
    "Give delegate_task an instruction that stands alone, the paths that it may change, and a "
    "verify_command. "
    "Wait with get_task for the receipt, review get_diff, and then continue_task or cancel_task with revert "
    "if it is not right.";

constexpr int64_t listed_tasks = 50;

struct DelegateArgs : TaskOptions {
  std::string instruction;
};

struct TaskArgs : Cleanup {
  std::string task_id;
  std::string instruction;
  int64_t wait_ms = 0;
  int64_t offset = 0;
  int64_t max_bytes = tools::default_page_bytes;
};

/// get_task gives a receipt, or without a `task_id` the latest tasks.
struct ReceiptOrList : Receipt {
  std::optional<TaskList> list;

  static void declare(tools::Fields<ReceiptOrList>& fields) {
    fields
        .when([](const ReceiptOrList& result) { return !result.list; },
              [](tools::Fields<ReceiptOrList>& one) { one.include(Receipt::declare); })
        .include(&ReceiptOrList::list, TaskList::declare);
  }

  tools::TextBlocks to_text() const { return list ? list->to_text() : Receipt::to_text(); }
};

struct DiffPage : tools::ToolResult {
  std::string task_id;
  Status status = Status::queued;
  std::string diff;
  int64_t offset = 0;
  /// Of the whole diff.
  size_t total_bytes = 0;
  std::string sha256;
  /// On the first page.
  std::optional<std::vector<ChangedFile>> changed_files;

  bool shrink(double share, tools::NextAction again) {
    const size_t size = utf8_prefix(diff, tools::share_of(diff.size(), share)).size();
    if (size == 0) return false;
    diff.resize(size);
    next_action = std::move(again).with("offset", offset + size);
    return true;
  }

  static void declare(tools::Fields<DiffPage>& fields) {
    fields.add("task_id", &DiffPage::task_id)
        .add("status", [](const DiffPage& page) { return name_of(page.status); })
        .add("diff", &DiffPage::diff)
        .add("offset", &DiffPage::offset)
        .add("total_bytes", &DiffPage::total_bytes)
        .add("sha256", &DiffPage::sha256)
        .add("truncated", [](const DiffPage& page) { return page.next_action.has_value(); })
        .add_if_set("changed_files", &DiffPage::changed_files, changed_file_fields);
  }

  tools::TextBlocks to_text() const { return tools::text_blocks(total_bytes == 0 ? "No changes." : diff); }
};

tools::Outcome<Receipt> receipt_now(Registry& registry, Result<Task> task) {
  Task found = TRY(std::move(task));
  return receipt_of(TRY(registry.report(std::move(found))));
}

tools::Outcome<Receipt> run_delegate_task(const DelegateArgs& args, const tools::Call& call) {
  Engine& engine = call.engines.tasks;
  return receipt_now(engine.registry(),
                     engine.start({call.engines, call.caller, call.revoked}, args.instruction, args));
}

tools::Outcome<Receipt> run_continue_task(const TaskArgs& args, const tools::Call& call) {
  Engine& engine = call.engines.tasks;
  return receipt_now(engine.registry(), engine.resume({call.engines, call.caller, call.revoked}, args.task_id,
                                                      args.instruction));
}

tools::Outcome<ReceiptOrList> task_receipt(Registry& registry, Result<Task> task) {
  Receipt receipt = TRY(receipt_now(registry, std::move(task)));
  return ReceiptOrList{std::move(receipt)};
}

tools::Outcome<ReceiptOrList> list_tasks(const tools::Call& call) {
  std::vector<Task> tasks = TRY(call.engines.tasks.registry().latest(call.caller, listed_tasks));
  return ReceiptOrList{.list = TaskList{.tasks = std::move(tasks)}};
}

void run_get_task(const TaskArgs& args, const tools::Call& call, tools::Respond<ReceiptOrList> respond) {
  if (args.task_id.empty()) return respond(list_tasks(call));
  Waiters::Poll poll = [&registry = call.engines.tasks.registry(), id = args.task_id, caller = call.caller,
                        cancelled = call.cancelled, progress = call.progress, respond = std::move(respond),
                        steps = int64_t{0}](bool is_last) mutable {
    Result<Task> task = registry.find(id, caller);
    if (task && is_live(task->state.status) && !is_last && !cancelled.stop_requested()) {
      if (progress && std::exchange(steps, task->steps) != task->steps)
        progress(fmt::format("Step {}", steps));
      return false;
    }
    respond(task_receipt(registry, std::move(task)));
    return true;
  };
  if (poll(args.wait_ms == 0)) return;
  call.engines.tasks.waiters().add(std::chrono::steady_clock::now() + std::chrono::milliseconds(args.wait_ms),
                                   std::move(poll));
}

tools::Outcome<DiffPage> run_get_diff(const TaskArgs& args, const tools::Call& call) {
  Registry& registry = call.engines.tasks.registry();
  Task found = TRY(registry.find(args.task_id, call.caller));
  const TaskReport report = TRY(registry.report(std::move(found)));
  const Task& task = report.task;
  const auto [whole, warnings] =
      TRY(diff_of(registry, report, model::Redactor(call.engines.settings.model.api_key)));
  if (std::cmp_greater(args.offset, whole.size()))
    return fail(Code::invalid_argument, "`offset` is past the end. The diff has {} bytes.", whole.size());
  const std::string_view page = utf8_prefix(std::string_view(whole).substr(args.offset), args.max_bytes);
  const size_t end = args.offset + page.size();
  DiffPage result{.task_id = task.id,
                  .status = task.state.status,
                  .diff = std::string(page),
                  .offset = args.offset,
                  .total_bytes = whole.size(),
                  .sha256 = sha256_hex(whole)};
  if (args.offset == 0) result.changed_files = report.files;
  result.warnings = warnings;
  if (end < whole.size()) result.next_action = call.again().with("offset", end);
  return result;
}

tools::Outcome<Receipt> run_cancel_task(const TaskArgs& args, const tools::Call& call) {
  const Cleanup& cleanup = args;
  return receipt_of(TRY(call.engines.tasks.registry().cancel(args.task_id, call.caller, cleanup)));
}

constexpr tools::Annotations starts_work{.destructive = true, .open_world = true};

tools::Tool declare_delegate_task() {
  return tools::Declaration<DelegateArgs>(
             {.name = "delegate_task",
              .title = "Delegate a task",
              .description =
                  "Start another model on a coding task, and return its task_id at once. It can read, "
                  "patch and run commands in the sandbox, and sees nothing of your conversation.",
              .annotations = starts_work})
      .arg("instruction", &DelegateArgs::instruction, "What to do, and how to tell that it is done",
           {.required = true})
      .arg("paths", &TaskOptions::paths,
           "Files, folders or globs that it may patch; \"!glob\" excludes. Default: all")
      .arg("verify_command", &TaskOptions::verify_command,
           "Cordon runs it at the end. The task completes only if it exits with 0")
      .arg("isolate", &TaskOptions::isolate,
           "Work in a worktree of its own, from HEAD, and leave your files alone")
      .arg("claim_id", &TaskOptions::claim_id, "Your claim, if the files are claimed")
      .arg("max_steps", &TaskOptions::max_steps, "Requests to the model", {.min = 1, .max = 1'000})
      .arg("max_seconds", &TaskOptions::max_seconds, "", {.min = 1, .max = 86'400})
      .arg("max_tokens", &TaskOptions::max_tokens, "Prompts and completions together", {.min = 1})
      .handle(run_delegate_task);
}

std::vector<tools::Tool> task_tools() {
  using Declaration = tools::Declaration<TaskArgs>;
  return {
      declare_delegate_task(),
      Declaration({.name = "get_task",
                   .title = "Get a task's receipt",
                   .description = "A task's status, summary, changed files, verification and cost. Without a "
                                  "task_id, the latest tasks.",
                   .annotations = tools::reads_only})
          .arg("task_id", &TaskArgs::task_id)
          .arg("wait_ms", &TaskArgs::wait_ms, "Longest wait for it to end", {.max = 45'000})
          .handle_later(run_get_task),
      Declaration({.name = "continue_task",
                   .title = "Continue a task",
                   .description =
                       "Give a task that has ended a further instruction. It keeps its conversation, "
                       "paths and verify_command, and gets its budgets anew.",
                   .annotations = starts_work})
          .arg("task_id", &TaskArgs::task_id, "", {.required = true})
          .arg("instruction", &TaskArgs::instruction, "", {.required = true})
          .handle(run_continue_task),
      Declaration({.name = "get_diff",
                   .title = "Get a task's diff",
                   .description = "What a task's patches and commands changed, as one unified diff. That of "
                                  "an isolated task applies "
                                  "to your files with apply_patch.",
                   .annotations = tools::reads_only})
          .arg("task_id", &TaskArgs::task_id, "", {.required = true})
          .arg("offset", &TaskArgs::offset, "From next_action")
          .arg("max_bytes", &TaskArgs::max_bytes, "", {.min = 4, .max = mib, .is_limit = true})
          .handle(run_get_diff),
      Declaration({.name = "cancel_task",
                   .title = "Cancel a task",
                   .description = "Stop a task and its commands.",
                   .annotations = {.destructive = true, .idempotent = true}})
          .arg("task_id", &TaskArgs::task_id, "", {.required = true})
          .arg("revert", &Cleanup::revert,
               "Also take back its changes and remove its worktree, even if it has ended")
          .arg("remove_worktree", &Cleanup::remove_worktree,
               "Also delete its worktree with all that it holds. The receipt and the diff stay")
          .handle(run_cancel_task),
  };
}

}  // namespace

const tools::Toolset& toolset() {
  static const tools::Toolset all{.name = "delegate", .usage = delegate_usage, .tools = task_tools()};
  return all;
}

}  // namespace cordon::delegate
