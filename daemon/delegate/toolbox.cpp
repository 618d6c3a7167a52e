#include "delegate/toolbox.h"

#include <array>
#include <functional>
#include <future>

#include <boost/json/serialize.hpp>

#include "audit/log.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "delegate/allowed_paths.h"
#include "delegate/model/context.h"
#include "settings/settings.h"
#include "tools/coding/catalog.h"
#include "tools/coding/command_tools.h"
#include "tools/coding/patch_tools.h"

namespace cordon::delegate {
namespace {

constexpr size_t max_tool_output_bytes = 128 * kib;
/// How many Ctrl-Ds a command on a terminal gets when it waits for input.
constexpr size_t ends_of_input = 16;
/// Longer than any task may run, so the task's own time limit comes first.
constexpr int64_t endless_wait_ms = int64_t{48} * 3600 * 1000;

struct AgentTool {
  std::string_view name;
  /// Whose arguments it takes.
  std::string_view coding_name;
  /// Empty for that tool's own.
  std::string_view description;
  /// The arguments that the model is told of. A small model's context is short.
  std::string_view shown;
  /// An argument that gets a lower default, for the same reason.
  std::string_view bound;
  int64_t bound_default = 0;
};

constexpr auto agent_tools = std::to_array<AgentTool>({
    {"workspace_list", "list_files", "", "path glob include_ignored max_results cursor", "max_results", 300},
    {"workspace_search", "search_text", "Find the lines that match, like ripgrep. Skips what Git ignores.",
     "query path regex case_sensitive glob context_lines max_results cursor", "max_results", 100},
    {"workspace_read", "read_file", "Read a text file, or a range of its lines, with its sha256.",
     "path start_line end_line line_offset max_bytes", "max_bytes", 32 * kib},
    {"workspace_patch", "apply_patch", "", "patch edits expected_sha256"},
    {"workspace_command", "exec_command",
     "Run a bash command line in the sandbox, to its end. With wait_for it returns at that output, and the "
     "command goes on in the background, as a server should.",
     "cmd workdir timeout_ms stdin env wait_for max_output_bytes", "max_output_bytes", 16 * kib},
});

/// The engines' messages name the coding tools, so a model may well call them by those names.
const AgentTool* find_agent_tool(std::string_view name) {
  const auto* found = std::ranges::find_if(
      agent_tools, [&](const AgentTool& tool) { return tool.name == name || tool.coding_name == name; });
  return found == agent_tools.end() ? nullptr : found;
}

const tools::Tool& coding_tool(std::string_view name) {
  return *tools::find_tool(tools::coding_toolset().tools, name);
}

/// Calls a handler that may respond later, and waits for that.
template <class R, class Handler, class... Args>
tools::Outcome<R> call_and_wait(const Handler& handler, const Args&... args) {
  auto promise = std::make_shared<std::promise<tools::Outcome<R>>>();
  std::future<tools::Outcome<R>> outcome = promise->get_future();
  handler(args...,
          [promise = std::move(promise)](tools::Outcome<R> given) { promise->set_value(std::move(given)); });
  return outcome.get();
}

std::string result_text(const tools::AnyResult& result) {
  std::vector<std::string> parts = result.to_text();
  std::erase(parts, "");
  for (const std::string& warning : result->warnings) parts.push_back("Warning: " + warning);
  if (const AgentTool* next = result->next_action ? find_agent_tool(result->next_action->tool) : nullptr)
    parts.push_back(
        fmt::format("For more: {} {}", next->name, boost::json::serialize(result->next_action->arguments)));
  return join(parts, "\n");
}

std::string text_for_model(const tools::Outcome<std::string>& outcome) {
  if (outcome) return *outcome;
  const tools::Failure& failure = outcome.error();
  return fmt::format(
      "{}: {}{}", describe(failure.error.code).name,
      failure.missing ? failure.missing->summary : failure.error.message,
      failure.error.code == Code::permission_required
          ? " You cannot ask for permissions. Work another way, or stop and say what is needed."
          : "");
}

Result<> check_change(const history::Change& change, const Task& task, const AllowedPaths& allowed,
                      const patch::Request& request, const workspace::Workspace& workspace) {
  if (!is_within(change.path, task.checkout))
    return fail(Code::permission_denied, "Nothing was changed. {} is outside this task's checkout.",
                excerpt(change.path));
  const std::string_view path = relative_to(change.path, task.checkout);
  if (!allowed.allows(path)) {
    const std::vector<std::string> paths = task.options.paths.value_or(std::vector<std::string>());
    return fail(Code::permission_denied, "Nothing was changed. {} is outside what this task may change: {}.",
                excerpt(path), paths.empty() ? "nothing" : excerpt(join(paths, ", "), 1000));
  }
  const auto names_it = [&](const auto& expected) {
    const std::string named = normalize_path(expected.first);
    return named == path || named == join_path(workspace.path(), change.path);
  };
  if (!change.before || std::ranges::any_of(request.expected_sha256, names_it)) return {};
  return fail(
      Code::invalid_argument,
      R"(Nothing was changed. {0} exists, so the call needs expected_sha256: {{"{0}": "..."}}, with the )"
      "sha256 that workspace_read gives for it.",
      excerpt(path));
}

/// The patch engine names files from the workspace, and the model knows them from its checkout.
void name_from_checkout(std::string& text, const Task& task) {
  if (task.options.isolate) text = replaced(text, task.checkout + '/', "");
}

/// `apply_patch` in the task's checkout, within its paths, and only on files whose hash the call names.
tools::Outcome<std::string> apply_task_patch(RunContext& context, const boost::json::object& arguments,
                                             const std::string& key) {
  const Task& task = context.task;
  const AllowedPaths allowed = TRY(AllowedPaths::compile(context.engines.workspace, task.options.paths));
  const tools::ApplyPatchArgs args = tools::read_patch_args(arguments);
  patch::Request request = TRY(tools::patch_request(args));
  request.base = task.checkout;
  request.idempotency_key = key;
  request.claim_id = task.options.claim_id;
  request.check = [&](const history::Change& change) {
    return check_change(change, task, allowed, request, context.engines.workspace);
  };

  TRY(context.registry.store().note_patch(task.id, {.key = key}));
  context.watch().look();
  auto outcome =
      tools::apply_with_grants(request, context.call_with(context.engines, "apply_patch", arguments));
  if (outcome) context.watch().pass_over();
  // If this fails the note stays in doubt, and whoever reads it next asks the history.
  std::ignore = context.registry.settle_patches(context.lease, task);
  if (!outcome) {
    name_from_checkout(outcome.error().error.message, task);
    if (outcome.error().missing) name_from_checkout(outcome.error().missing->summary, task);
  }
  std::string text = result_text(TRY(std::move(outcome)));
  name_from_checkout(text, task);
  return text;
}

std::string_view advice_for_task(const commands::Diagnostic& diagnostic) {
  if (diagnostic.permission) return "(This task does not have that permission.)";
  if (diagnostic.code == "WORKSPACE_READ_ONLY")
    return "This task cannot write there. Use workspace_patch for an edit, and $TMPDIR for other output.";
  return diagnostic.suggested_fix;
}

void add_command_result(const tools::CommandResult& result, CommandEnd& end) {
  end.text += (end.text.empty() ? "" : "\n") + result.status_and_output();
  for (const commands::Diagnostic& each : result.diagnostics)
    end.text += fmt::format("\n{}: {} {}", each.code, each.evidence, advice_for_task(each));
  if (result.report.status == commands::Status::exited && result.report.exit_code)
    end.exit_code = *result.report.exit_code;
}

bool is_stuck_on_input(const commands::Report& report) {
  return report.status == commands::Status::running && report.waiting_for_input &&
         !report.matched.value_or(false);
}

/// The model cannot poll or type, so this waits for the command's end, or for `wait_for`. A command that
/// waits for input gets the end of it, and is killed if it goes on waiting.
tools::Outcome<CommandEnd> run_to_end(const tools::ExecArgs& args, const tools::Call& call) {
  using tools::CommandResult;
  CommandEnd end;
  CommandResult result = TRY(call_and_wait<CommandResult>(tools::exec_command, args, call));
  add_command_result(result, end);
  if (!is_stuck_on_input(result.report)) return end;

  // Each Ctrl-D ends one read. A closed terminal would hide a program that ignores them and goes on waiting.
  tools::WriteStdinArgs typing{.command_id = result.report.id,
                               .chars = std::string(args.tty.value_or(true) ? ends_of_input : 1, '\x04')};
  typing.yield_time_ms = args.yield_time_ms;
  typing.max_output_bytes = args.max_output_bytes;
  typing.wait_for = args.wait_for;
  end.text += "\nIts input was ended. Use `stdin` to give it some.";
  auto later = call_and_wait<CommandResult>(tools::write_stdin, typing, call);
  typing.chars.clear();
  // Typing fails where the command has ended meanwhile, and a poll then gets its last output.
  if (!later) later = call_and_wait<CommandResult>(tools::write_stdin, typing, call);
  result = TRY(std::move(later));
  add_command_result(result, end);
  if (!is_stuck_on_input(result.report)) return end;

  tools::KillArgs killing{.command_id = typing.command_id, .signal = "KILL"};
  killing.max_output_bytes = args.max_output_bytes;
  add_command_result(TRY(call_and_wait<CommandResult>(tools::kill_command, killing, call)), end);
  return end;
}

/// `exec_command` in the task's checkout. The files that change meanwhile are noted in the task.
tools::Outcome<CommandEnd> run_task_command(RunContext& context, const boost::json::object& arguments) {
  tools::ExecArgs args = tools::read_exec_args(arguments);
  const std::string cwd = std::exchange(args.cwd, "");
  const std::string& folder = args.workdir.empty() || args.workdir == "." ? cwd : args.workdir;
  args.workdir = join_path(context.task.checkout, TRY(context.reading().workspace.parse_path(folder)).str());
  args.yield_time_ms = endless_wait_ms;
  TRY(context.watch().begin());
  auto end = run_to_end(args, context.call_with(context.engines, "exec_command", arguments));
  const std::vector<std::string> changed = context.watch().look();
  if (end && !changed.empty()) {
    end->text += fmt::format("\nThese files changed while it ran, which is part of this task's diff: {}.",
                             excerpt(join(changed, ", "), 400));
  }
  return end;
}

tools::Outcome<std::string> run_checked(RunContext& context, const AgentTool& tool,
                                        const model::ToolCall& call, const std::string& key) {
  if (!call.fault.empty()) return fail(Code::invalid_argument, "Nothing was done. {}", call.fault);
  const tools::Tool& coding = coding_tool(tool.coding_name);
  boost::json::object arguments = TRY(tools::read_arguments(coding, call.arguments));
  if (!tool.bound.empty()) arguments.emplace(tool.bound, tool.bound_default);
  if (tool.coding_name == "apply_patch") return apply_task_patch(context, arguments, key);
  if (tool.coding_name == "exec_command") return TRY(run_task_command(context, arguments)).text;
  const tools::Call reading = context.call_with(context.reading(), tool.coding_name, arguments);
  return result_text(TRY(call_and_wait<tools::AnyResult>(coding.handler, reading)));
}

/// Runs `work`, with its start and end in the audit log. It does not run if its start cannot be recorded.
tools::Outcome<std::string> run_audited(audit::Log* audit, const Task& task, std::string_view tool,
                                        const boost::json::object& arguments,
                                        const std::function<tools::Outcome<std::string>()>& work) {
  if (audit == nullptr) return work();
  const auto entry = TRY(audit->start({.tool = std::string(tool), .caller = caller_name(task)}, arguments));
  tools::Outcome<std::string> outcome = work();
  entry->end(
      audit::ending_of(outcome ? nullptr : &outcome.error().error, sha256_hex(text_for_model(outcome))));
  return outcome;
}

}  // namespace

boost::json::array agent_tool_list() {
  boost::json::array list;
  for (const AgentTool& tool : agent_tools) {
    const tools::Tool& coding = coding_tool(tool.coding_name);
    std::vector<tools::Parameter> parameters;
    for (const std::string_view name : split(tool.shown, ' ')) {
      tools::Parameter& shown =
          parameters.emplace_back(*std::ranges::find(coding.parameters, name, &tools::Parameter::name));
      if (name == tool.bound) shown.default_value = tool.bound_default;
      if (name == "expected_sha256")
        shown.description =
            "Required for each existing file that the patch changes: its path, and its sha256 from "
            "workspace_read";
    }
    boost::json::object function{
        {"name", tool.name},
        {"description", tool.description.empty() ? coding.info.description : tool.description}};
    function["parameters"] = tools::input_schema(parameters);
    list.push_back(boost::json::object{{"type", "function"}, {"function", std::move(function)}});
  }
  return list;
}

std::string patch_key(const Task& task, size_t message, size_t call) {
  return fmt::format("{}:{}:{}", task.id, message, call);
}

tools::Outcome<CommandEnd> run_verify_command(RunContext& context, audit::Log* audit) {
  const boost::json::object arguments{{"cmd", context.task.options.verify_command},
                                      {"max_output_bytes", int64_t{8 * kib}},
                                      {"timeout_ms", (context.task.options.max_seconds + 60) * 1000}};
  CommandEnd end;
  const auto outcome =
      run_audited(audit, context.task, "verify_command", arguments, [&]() -> tools::Outcome<std::string> {
        end = TRY(run_task_command(context, arguments));
        return end.text;
      });
  if (!outcome) return std::unexpected(outcome.error());
  return end;
}

std::string run_agent_tool(RunContext& context, const model::ToolCall& call, const std::string& key,
                           audit::Log* audit) {
  const AgentTool* tool = find_agent_tool(call.name);
  if (tool == nullptr) {
    std::string text = fmt::format("There is no tool \"{}\". There are:", excerpt(call.name, 80));
    for (const AgentTool& known : agent_tools) text.append(" ").append(known.name);
    return text;
  }
  const auto outcome = run_audited(audit, context.task, tool->name, call.arguments,
                                   [&] { return run_checked(context, *tool, call, key); });
  const model::Redactor redactor(context.engines.settings.model.api_key);
  return model::cut_middle(redactor.text(to_valid_utf8(text_for_model(outcome))), max_tool_output_bytes);
}

}  // namespace cordon::delegate
