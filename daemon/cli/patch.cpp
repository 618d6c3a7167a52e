// `cordon patch`, `history` and `undo`: the patch engine and the history, from a terminal.

#include <fcntl.h>

#include <cstddef>
#include <cstdlib>
#include <limits>
#include <map>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "history/history.h"
#include "ops/claims/binding.h"
#include "patch/apply.h"
#include "patch/parse/syntax.h"
#include "tools/coding/patch_tools.h"
#include "workspace/root/workspace.h"

namespace cordon::cli {
namespace {

struct PatchCommand {
  /// "-" is stdin.
  std::string file = "-";
  bool dry_run = false;
  std::map<std::string, std::string> expected_sha256;
  std::string idempotency_key;
  std::string encoding;
  std::string claim_id;
};

struct HistoryCommand {
  /// One patch, or the latest `count` if empty.
  std::string id;
  size_t count = 10;
  /// Leaves out the diffs.
  bool brief = false;
  /// "auto", "always" or "never".
  std::string color = "auto";
};

struct UndoCommand {
  /// Empty for the latest.
  std::string id;
  bool dry_run = false;
  std::string claim_id;
};

history::History history_of(const workspace::Workspace& workspace) {
  return {workspace, claims::reader_for(workspace)};
}

Result<int> print_applied(const patch::Applied& applied, bool json) {
  TRY(json ? print_outcome_json(tools::patch_outcome(applied))
           : write_all(applied ? STDOUT_FILENO : STDERR_FILENO, patch::render(applied) + "\n"));
  return applied ? 0 : 1;
}

/// Any kind of file, so that `cordon patch <(git diff)` works.
Result<std::string> read_patch_text(const std::string& name) {
  Fd file;
  if (name != "-") {
    file = Fd(::open(name.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
    if (!file) return fail_errno("cannot open {}", name);
  } else if (::isatty(STDIN_FILENO) != 0) {
    fmt::print(stderr, "Reading a patch from the terminal. End it with Ctrl-D.\n");
  }
  auto text = read_all(file ? file.get() : STDIN_FILENO, patch::max_patch_bytes);
  if (!text) text.error().message = fmt::format("{}: {}", file ? name : "stdin", text.error().message);
  return text;
}

bool wants_color(std::string_view setting) {
  if (setting != "auto") return setting == "always";
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return ::isatty(STDOUT_FILENO) != 0 && (refusal == nullptr || *refusal == '\0') && terminal != nullptr &&
         std::string_view(terminal) != "dumb";
}

/// `style` is an SGR code, or empty.
std::string painted_line(std::string_view text, std::string_view style, bool color) {
  const std::string shown = history::printable_line(text);
  return color && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[m\n", style, shown) : shown + "\n";
}

std::string painted_diff(std::string_view diff, bool color) {
  std::string text;
  bool in_header = false;
  for (const std::string_view line : split(diff, '\n')) {
    if (line.empty()) continue;
    in_header = line.starts_with("diff ") || (in_header && !line.starts_with('@'));
    const char* style = in_header        ? "1"
                        : line[0] == '@' ? "36"
                        : line[0] == '+' ? "32"
                        : line[0] == '-' ? "31"
                                         : "";
    text += painted_line(line, style, color);
  }
  return text;
}

std::string history_entry_text(const history::Entry& entry, std::string_view diff, bool color) {
  const history::Report& report = entry.report;
  std::string title = fmt::format("patch {}  {}  (+{} -{})", report.id, format_time(entry.time),
                                  report.additions(), report.removals());
  if (!report.undoes.empty()) title += "  undoes " + report.undoes;
  if (!entry.undone_by.empty()) title += "  undone by " + entry.undone_by;
  std::string text = painted_line(title, "33", color);
  for (const history::FileReport& file : report.files) text += "  " + history::file_label(file) + "\n";
  for (const std::string& warning : report.warnings) text += "  Warning: " + visible(warning) + "\n";
  return diff.empty() ? text : text + "\n" + painted_diff(diff, color) + "\n";
}

boost::json::object history_entry_fields(const history::Entry& entry, std::string_view diff) {
  boost::json::object fields =
      tools::to_json_object(tools::fields_of(&entry.report, tools::patch_report_fields));
  fields["time"] = format_time(entry.time);
  if (!entry.undone_by.empty()) fields["undone_by"] = entry.undone_by;
  const std::vector<std::string>& warnings = entry.report.warnings;
  if (!warnings.empty()) fields["warnings"] = boost::json::array(warnings.begin(), warnings.end());
  if (!diff.empty()) fields["diff"] = diff;
  return fields;
}

Result<int> run_patch(const workspace::Workspace& workspace, const PatchCommand& command, bool json) {
  const std::string text = TRY(read_patch_text(command.file));
  return print_applied(
      patch::apply(history_of(workspace),
                   {.text = text,
                    .encoding = command.encoding,
                    .dry_run = command.dry_run,
                    .expected_sha256 = command.expected_sha256,
                    .idempotency_key = command.idempotency_key,
                    .claim_id = command.claim_id,
                    .permissions = {policy::Permission::secret_files, policy::Permission::protected_path}}),
      json);
}

Result<int> run_undo(const workspace::Workspace& workspace, const UndoCommand& command, bool json) {
  return print_applied(history_of(workspace).undo(command.id, command.dry_run, command.claim_id), json);
}

Result<int> run_history(const workspace::Workspace& workspace, const HistoryCommand& command, bool json) {
  const history::History changes = history_of(workspace);
  // One more than is shown tells whether there are older ones.
  auto entries =
      TRY(changes.latest(command.id.empty() ? command.count + 1 : std::numeric_limits<size_t>::max()));
  if (!command.id.empty()) {
    std::erase_if(entries, [&](const history::Entry& entry) { return entry.report.id != command.id; });
    if (entries.empty())
      return fail(Code::not_found, "The history has no patch \"{}\".", excerpt(command.id));
  }
  const bool truncated = entries.size() > command.count;
  if (truncated) entries.pop_back();

  boost::json::array patches;
  for (history::Entry& entry : entries) {
    const Result<std::string> diff =
        command.brief || entry.report.files.empty() ? "" : changes.diff(entry.report.id);
    if (!diff) entry.report.warnings.push_back("No diff: " + diff.error().message);
    if (json) {
      patches.push_back(history_entry_fields(entry, diff.value_or("")));
    } else {
      TRY(write_all(STDOUT_FILENO, history_entry_text(entry, diff.value_or(""), wants_color(command.color))));
    }
  }
  if (json) {
    TRY(print_out({.fields = {{"patches", std::move(patches)}, {"truncated", truncated}}}, json));
  } else if (entries.empty() || truncated) {
    TRY(write_all(STDOUT_FILENO, truncated ? "There are older patches. --count shows more.\n"
                                           : fmt::format("No patches yet in the workspace {}.\n",
                                                         visible(workspace.path()))));
  }
  return 0;
}

template <class Command>
CLI::App& add_engine_command(CLI::App& parent, Invocation& invocation, const std::string& name,
                             const std::string& description, const std::string& example,
                             const std::shared_ptr<Command>& command,
                             Result<int> (*run)(const workspace::Workspace&, const Command&, bool)) {
  const auto action = [command, run, &invocation](const server::Setup& setup) {
    return run(setup.workspace, *command, invocation.json);
  };
  CLI::App& app =
      add_subcommand(parent, invocation, name, description, example, settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  return app;
}

void add_claim_option(CLI::App& app, std::string& claim_id) {
  app.add_option("--claim,--claim-id", claim_id, "The claim that holds the files")
      ->type_name("ID")
      ->envname("CORDON_CLAIM_ID");
}

void add_patch(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<PatchCommand>();
  CLI::App& app = add_engine_command(
      parent, invocation, "patch", "Apply a patch or a unified diff: all of it, or none",
      "cordon patch fix.diff\n  git diff main topic | cordon patch --dry-run", command, run_patch);
  app.add_option("FILE", command->file, "The patch; stdin if left out or -")->type_name("");
  app.add_flag("--dry-run", command->dry_run, "Check without writing");
  const auto expect = [command](const CLI::results_t& values) {
    for (const std::string& value : values) {
      const size_t sign = value.rfind('=');
      if (sign == std::string::npos) throw CLI::ValidationError("--expected-sha256", "give PATH=HASH");
      command->expected_sha256[value.substr(0, sign)] = value.substr(sign + 1);
    }
    return true;
  };
  app.add_option("--expected-sha256", CLI::callback_t(expect),
                 "Refuse unless the file has this hash; lets the patch replace it")
      ->type_name("PATH=HASH")
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app.add_option("--idempotency-key", command->idempotency_key, "Apply only once for this key")
      ->type_name("KEY");
  app.add_option("--encoding", command->encoding,
                 "The encoding of files that are not UTF-8, as iconv names it")
      ->type_name("NAME");
  add_claim_option(app, command->claim_id);
}

void add_history(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<HistoryCommand>();
  CLI::App& app = add_engine_command(parent, invocation, "history", "Show the latest patches and their diffs",
                                     "cordon history --brief\n  cordon history 12", command, run_history);
  app.add_option("ID", command->id, "Show only this patch")->type_name("");
  app.add_option("-n,--count", command->count, "How many to show (default 10)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  app.add_flag("--brief", command->brief, "List the files without their diffs");
  app.add_option("--color", command->color, "auto (the default), always or never")
      ->type_name("WHEN")
      ->check(one_of({"auto", "always", "never"}));
}

void add_undo(CLI::App& parent, Invocation& invocation) {
  const auto command = std::make_shared<UndoCommand>();
  CLI::App& app =
      add_engine_command(parent, invocation, "undo", "Take back a patch, unless later edits conflict",
                         "cordon undo\n  cordon undo 12", command, run_undo);
  app.add_option("ID", command->id, "As `cordon history` shows it; the latest if left out")->type_name("");
  app.add_flag("--dry-run", command->dry_run, "Check without writing");
  add_claim_option(app, command->claim_id);
}

}  // namespace

void add_patch_subcommands(CLI::App& app, Invocation& invocation) {
  add_patch(app, invocation);
  add_history(app, invocation);
  add_undo(app, invocation);
}

}  // namespace cordon::cli
