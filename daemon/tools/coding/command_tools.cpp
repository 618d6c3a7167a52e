#include "tools/coding/command_tools.h"

#include <csignal>

#include "base/io.h"
#include "base/text.h"
#include "commands/running/commands.h"
#include "permissions/gate.h"
#include "tools/coding/catalog.h"
#include "tools/coding/command_bounds.h"
#include "tools/coding/kept_texts.h"
#include "tools/coding/refusal.h"
#include "workspace/root/workspace.h"

namespace cordon::tools {
namespace {

using std::chrono::milliseconds;

constexpr int64_t max_wait_ms = 45'000;
constexpr int64_t max_timeout_ms = 24 * 60 * 60 * 1000;

commands::Caller caller_for(const OutputArgs& args, const Call& call, Respond<CommandResult> respond,
                            std::string id = "") {
  Verbosity verbosity = Verbosity::full;
  int64_t budget = args.max_output_bytes;
  if (args.verbosity == "summary") {
    verbosity = Verbosity::summary;
    budget = 0;
  } else if (args.verbosity == "preview") {
    verbosity = Verbosity::preview;
    budget = std::min(budget, args.preview_bytes);
  }
  auto done = [verbosity, id = std::move(id), respond = std::move(respond)](Result<commands::Report> report) {
    if (report) return respond(CommandResult(std::move(*report), verbosity));
    Failure failure(std::move(report.error()));
    if (failure.error.code == Code::command_closed) failure.next_action = poll_action(id);
    respond(std::unexpected(std::move(failure)));
  };
  return {.name = call.caller,
          .revoked = call.revoked,
          .max_output_bytes = static_cast<size_t>(budget),
          .cancelled = call.cancelled,
          .progress = call.progress,
          .done = std::move(done)};
}

Result<> set_wait(const WaitArgs& args, const Call& call, commands::Caller& caller) {
  caller.can_prompt = call.can_prompt;
  caller.yield = milliseconds(args.yield_time_ms);
  if (!args.wait_for.empty()) caller.wait_for = TRY(commands::Pattern::compile(args.wait_for, "wait_for"));
  return {};
}

Result<std::string> resolve_workdir(const ExecArgs& args, const workspace::Workspace& workspace) {
  const auto is_given = [](const std::string& folder) { return !folder.empty() && folder != "."; };
  if (is_given(args.workdir) && is_given(args.cwd) && args.workdir != args.cwd) {
    return fail(Code::invalid_argument, "`workdir` and `cwd` mean the same and differ. Give one of them.");
  }
  const std::string& folder = is_given(args.workdir) ? args.workdir : args.cwd;
  const workspace::Path path = TRY(workspace.parse_path(folder.empty() ? "." : folder));
  return TRY(workspace.open_folder(path)).resolved;
}

Result<permissions::Command> command_from(const ExecArgs& args, const workspace::Workspace& workspace) {
  if (trim(args.cmd).empty()) return fail(Code::invalid_argument, "`cmd` is empty.");
  if (args.cmd.contains('\0')) return fail(Code::invalid_argument, "`cmd` cannot hold a NUL character.");
  for (const auto& [name, value] : args.env) {
    if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0')) {
      return fail(
          Code::invalid_argument,
          "`env` cannot set \"{}\": a name must not be empty or hold =, and neither a name nor a value "
          "may hold a NUL character.",
          excerpt(name, 80));
    }
  }
  std::string workdir = TRY(resolve_workdir(args, workspace));
  return permissions::Command{args.cmd, std::move(workdir), args.env, args.input};
}

Result<policy::Permissions> requested_permissions(const StringList& names) {
  policy::Permissions requested;
  for (const std::string& name : names) {
    const auto permission = policy::parse_permission(name);
    if (!permission) {
      return fail(Code::invalid_argument, "There is no permission \"{}\". request_permissions lists them.",
                  excerpt(name, 80));
    }
    requested.insert(*permission);
  }
  return requested;
}

Outcome<void> start_command(const ExecArgs& args, const Call& call, commands::Caller caller) {
  TRY(set_wait(args, call, caller));
  permissions::Command command = TRY(command_from(args, call.engines.workspace));
  command.task_checkout = call.task_checkout;
  command.caller = call.caller;
  command.title = command.cmd;
  if (call.can_prompt) command.appeals = std::make_shared<permissions::Appeals>();
  const policy::Permissions requested = TRY(requested_permissions(args.permissions));
  // Every other refusal comes first, since authorizing uses up a grant.
  TRY(call.engines.commands.check_room(call.caller));
  auto approved = call.engines.gate.authorize(std::move(command), requested);
  if (!approved) return std::unexpected(refusal_failure(std::move(approved.error()), call));

  commands::StartOptions options{.rows = static_cast<uint16_t>(args.rows),
                                 .columns = static_cast<uint16_t>(args.cols),
                                 .timeout = milliseconds(args.timeout_ms),
                                 .keeps_input_open = args.keep_stdin_open.value_or(false),
                                 .request = keep_arguments(call.arguments),
                                 .bounds = bounds_of(call.engines)};
  if (args.tty) options.tty = *args.tty ? commands::Tty::interactive : commands::Tty::pipes;
  call.engines.commands.start(std::move(*approved), options, std::move(caller));
  return {};
}

template <class Args>
Declaration<Args>& with_output_args(Declaration<Args>& tool) {
  return tool
      .arg("max_output_bytes", &OutputArgs::max_output_bytes, "", {.min = 1, .max = mib, .is_limit = true})
      .arg("verbosity", &OutputArgs::verbosity, "", {.choices = {"summary", "preview", "full"}})
      .arg("preview_bytes", &OutputArgs::preview_bytes, "", {.min = 1, .max = mib});
}

template <class Args>
Declaration<Args>& with_wait_args(Declaration<Args>& tool) {
  return with_output_args(
      tool.arg("yield_time_ms", &WaitArgs::yield_time_ms, "Longest wait", {.max = max_wait_ms})
          .arg("wait_for", &WaitArgs::wait_for, "Return once this regex matches new output"));
}

constexpr Annotations runs_programs{.destructive = true, .open_world = true};

Declaration<ExecArgs> exec_command_declaration() {
  Declaration<ExecArgs> tool(
      {.name = "exec_command",
       .title = "Run a command",
       .description =
           "Run a bash command line in the sandbox. Returns on exit, on a wait_for match, when it waits for "
           "input, or after yield_time_ms. If status is \"running\" it lives on: call write_stdin with its "
           "command_id to poll or type, until the status changes. Commands share localhost and /tmp, but not "
           "processes: end a server with kill_command.",
       .annotations = runs_programs});
  tool.arg("cmd", &ExecArgs::cmd, "", {.required = true})
      .arg("workdir", &ExecArgs::workdir, "Relative to the workspace")
      .arg("cwd", &ExecArgs::cwd, "Same as workdir")
      .arg("timeout_ms", &ExecArgs::timeout_ms, "Then all its processes are killed",
           {.min = 1, .max = max_timeout_ms})
      .arg("stdin", &ExecArgs::input, "The whole input, then EOF")
      .arg("keep_stdin_open", &ExecArgs::keep_stdin_open, "No EOF after stdin")
      .arg("tty", &ExecArgs::tty,
           "Omit for builds and tests. true: REPLs, debuggers, full-screen programs. false: pipes, exact "
           "bytes")
      .arg("env", &ExecArgs::env)
      .arg("rows", &ExecArgs::rows, "", {.min = 2, .max = 200})
      .arg("cols", &ExecArgs::cols, "", {.min = 10, .max = 500})
      .arg("permissions", &ExecArgs::permissions, "To ask for up front, such as network or git_write");
  return std::move(with_wait_args(tool));
}

Tool write_stdin_tool() {
  Declaration<WriteStdinArgs> tool(
      {.name = "write_stdin",
       .title = "Poll or type",
       .description =
           "Type into a command, or poll it with empty chars. Waits as exec_command does, so never "
           "sleep between polls. Returns only output that is new.",
       .annotations = runs_programs});
  tool.arg("command_id", &WriteStdinArgs::command_id, "", {.required = true})
      .arg("chars", &WriteStdinArgs::chars, R"(End a line with \n. \u0003 is Ctrl-C)")
      .arg("close_stdin", &WriteStdinArgs::close_stdin, "Send EOF after chars")
      .arg("screen", &WriteStdinArgs::screen, "Also return the rendered screen");
  return with_wait_args(tool).handle_later(write_stdin);
}

Tool kill_command_tool() {
  Declaration<KillArgs> tool({.name = "kill_command",
                              .title = "End a command",
                              .description = "End a command and every process that it started.",
                              .annotations = {.destructive = true, .idempotent = true}});
  tool.arg("command_id", &KillArgs::command_id, "", {.required = true})
      .arg("signal", &KillArgs::signal, "", {.choices = {"TERM", "INT", "KILL"}})
      .arg("wait_ms", &KillArgs::wait_ms, "Then KILL", {.max = max_wait_ms})
      .arg("kill_wait_ms", &KillArgs::kill_wait_ms, "", {.max = max_wait_ms});
  return with_output_args(tool).handle_later(kill_command);
}

struct ReadOutputArgs {
  std::string output_ref;
  std::string stream;
  int64_t offset = 0;
  int64_t limit = default_page_bytes;
  std::string grep;
};

struct StreamRef {
  std::string command_id;
  commands::StreamIndex stream = commands::standard_output;
};

/// A bare command id will do too. `stream` overrides the one in the reference.
Result<StreamRef> parse_stream_ref(const ReadOutputArgs& args) {
  const std::vector<std::string_view> parts = split(trim(args.output_ref), ':');
  const std::string_view named = parts.size() == 3 ? parts[2] : "stdout";
  if (parts.size() > 3 || (parts.size() > 1 && parts[0] != "command") ||
      (named != "stdout" && named != "stderr")) {
    return fail(Code::invalid_argument,
                "`output_ref` must be command:<id>:stdout or command:<id>:stderr, not \"{}\".",
                excerpt(args.output_ref, 80));
  }
  const bool errors = (args.stream.empty() ? named : args.stream) == "stderr";
  return StreamRef{std::string(parts[parts.size() > 1 ? 1 : 0]),
                   errors ? commands::standard_error : commands::standard_output};
}

struct OutputPage : ToolResult {
  StreamRef source;
  /// For the text of an earlier result, in place of a command's stream.
  std::string result_ref;
  /// Reads the page again, with another limit.
  std::function<Result<commands::Page>(size_t limit)> read;
  commands::Page page;
  /// It holds the lines that match `grep`.
  bool is_searched = false;
  /// The command may write more.
  bool is_open = false;

  std::string ref() const {
    return result_ref.empty() ? output_ref(source.command_id, source.stream) : result_ref;
  }

  bool shrink(double share, NextAction again) {
    auto shorter = read(std::max<size_t>(share_of(page.content.size(), share), 1));
    if (!shorter || shorter->content.size() >= page.content.size()) return false;
    page = std::move(*shorter);
    next_action = std::move(again).with("offset", page.next_offset);
    return true;
  }

  static void declare(Fields<OutputPage>& fields) {
    using R = const OutputPage&;
    fields.add("output_ref", &OutputPage::ref)
        .add("stream", [](R shown) { return stream_name(shown.source.stream); })
        .add("content", [](R shown) { return std::string_view(shown.page.content); })
        .add("offset", [](R shown) { return shown.page.offset; })
        .add(
            "next_offset",
            [](R shown) { return shown.page.truncated || shown.is_open ? &shown.page.next_offset : nullptr; })
        .add("total_stream_bytes", [](R shown) { return shown.page.extent.size; })
        .add("head_retained_bytes", [](R shown) { return shown.page.extent.head_end; })
        .add("evicted_gap_bytes", [](R shown) { return shown.page.extent.gap(); })
        .add("omitted_bytes", [](R shown) { return shown.page.omitted_bytes; })
        .add("truncated", [](R shown) { return shown.page.truncated; });
  }

  TextBlocks to_text() const {
    std::string note =
        fmt::format("{}: {} {} to {} of {}{}.", ref(), is_searched ? "searched bytes" : "bytes", page.offset,
                    page.next_offset, page.extent.size, is_open ? " so far" : "");
    if (is_searched)
      note += page.content.empty() ? " No line matches." : " Each line starts with its offset.";
    if (page.extent.gap() > 0)
      note +=
          fmt::format(" Bytes {} to {} are no longer kept.", page.extent.head_end, page.extent.tail_start);
    return text_blocks(page.content, std::move(note));
  }
};

Outcome<OutputPage> read_output(const ReadOutputArgs& args, const Call& call) {
  const bool is_result = args.output_ref.starts_with(KeptTexts::ref_prefix);
  const StreamRef wanted = is_result ? StreamRef() : TRY(parse_stream_ref(args));
  std::optional<commands::Pattern> pattern;
  if (!args.grep.empty()) pattern = TRY(commands::Pattern::compile(args.grep, "grep"));
  commands::KeptOutput kept;
  if (is_result) kept.spool = TRY(call.engines.kept_texts.find(call.caller, args.output_ref));
  if (!is_result) kept = TRY(call.engines.commands.output(call.caller, wanted.command_id, wanted.stream));

  OutputPage result{.source = wanted,
                    .result_ref = is_result ? args.output_ref : "",
                    .is_searched = pattern.has_value(),
                    .is_open = kept.open};
  result.read = [kept, pattern, offset = args.offset, cancelled = call.cancelled](size_t limit) {
    return pattern ? grep_page(*kept.spool, offset, limit, *pattern, cancelled)
                   : read_page(*kept.spool, offset, limit, kept.open);
  };
  const commands::Page& page = result.page = TRY(result.read(args.limit));
  result.warnings =
      commands::warnings_about(*kept.spool, stream_name(wanted.stream), page.content, page.extent.gap() > 0);
  if (page.truncated) result.next_action = call.again().with("offset", page.next_offset);
  return result;
}

Tool read_output_tool() {
  return Declaration<ReadOutputArgs>(
             {.name = "read_output",
              .title = "Read output",
              .description =
                  "Page through, or grep, all that a command has written, also what a result left out.",
              .annotations = reads_only})
      .arg("output_ref", &ReadOutputArgs::output_ref, "command:<id>:stdout or :stderr", {.required = true})
      .arg("stream", &ReadOutputArgs::stream, "", {.choices = {"stdout", "stderr"}})
      .arg("offset", &ReadOutputArgs::offset, "In bytes")
      .arg("limit", &ReadOutputArgs::limit, "", {.min = 1, .max = mib, .is_limit = true})
      .arg("grep", &ReadOutputArgs::grep, "Regex: only matching lines, each with its offset")
      .handle(read_output);
}

}  // namespace

ExecArgs read_exec_args(const boost::json::object& arguments) {
  return exec_command_declaration().read(arguments);
}

void exec_command(const ExecArgs& args, const Call& call, Respond<CommandResult> respond) {
  const Respond<CommandResult> refuse = respond;
  auto started = start_command(args, call, caller_for(args, call, std::move(respond)));
  if (!started) refuse(std::unexpected(std::move(started.error())));
}

void write_stdin(const WriteStdinArgs& args, const Call& call, Respond<CommandResult> respond) {
  commands::Caller caller = caller_for(args, call, std::move(respond), args.command_id);
  caller.wants_screen = args.screen;
  if (auto set = set_wait(args, call, caller); !set)
    return caller.done(std::unexpected(std::move(set.error())));
  call.engines.commands.write(args.command_id, {args.chars, args.close_stdin}, std::move(caller));
}

void kill_command(const KillArgs& args, const Call& call, Respond<CommandResult> respond) {
  const int signal = args.signal == "KILL" ? SIGKILL : args.signal == "INT" ? SIGINT : SIGTERM;
  call.engines.commands.stop(args.command_id,
                             {signal, milliseconds(args.wait_ms), milliseconds(args.kill_wait_ms)},
                             caller_for(args, call, std::move(respond)));
}

std::vector<Tool> command_tools() {
  return {exec_command_declaration().handle_later(exec_command), write_stdin_tool(), kill_command_tool(),
          read_output_tool()};
}

}  // namespace cordon::tools
