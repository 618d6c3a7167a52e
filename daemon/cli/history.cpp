// `cordon history` and `cordon diff`: looking at what was changed.
#include "history/history.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/paging.h"
#include "cli/selection.h"
#include "cli/subcommand.h"
#include "tools/coding/patch_tools.h"

namespace cordon::cli {
namespace {

/// In a list, an entry with more files than this shows neither them all nor its diff.
constexpr size_t most_files_in_a_list = 20;

struct LookCommand {
  SelectionWords selection;
  size_t count = 10;
  /// Leaves out the diffs.
  bool brief = false;
  std::string color = "auto";
};

struct ShownEntry {
  history::Entry entry;
  history::Report report;
  std::string diff;
};

std::string caller_of(const history::Entry& entry) {
  return entry.caller.empty() ? "agent" : entry.caller;
}

std::string history_entry_text(const ShownEntry& shown, size_t most_files, const Painter& painter) {
  const auto& [entry, report, diff] = shown;
  const history::Outline& outline = entry.outline;
  std::vector<std::string> counts;
  for (const auto& [count, what] :
       {std::pair(outline.added, "added"), {outline.modified, "modified"}, {outline.deleted, "deleted"}}) {
    if (count > 0) counts.push_back(fmt::format("{} {}", count, what));
  }
  std::string title =
      fmt::format("{} {}  {}  by {}  {}", history::kind_name(entry.kind), entry.id, format_time(entry.time),
                  caller_of(entry), counts.empty() ? "no change" : join(counts, ", "));
  if (report.additions() + report.removals() > 0)
    title += fmt::format("  (+{} -{})", report.additions(), report.removals());
  if (!report.undoes.empty())
    title += fmt::format("  undoes {}{}", entry.is_partial ? "part of " : "",
                         history::name_entries(report.undoes));
  if (entry.undone_by != 0) title += fmt::format("  undone by {}", entry.undone_by);

  std::string text = painter.line(title, "33");
  if (!entry.title.empty())
    text += painter.line(fmt::format("  {}{}", entry.kind == history::Entry::Kind::command ? "$ " : "",
                                     excerpt(entry.title, 10 * most_files)),
                         "1");
  std::vector<std::string> files;
  files.reserve(report.files.size());
  for (const history::FileReport& file : report.files) files.push_back(history::file_label(file));
  for (const history::ChangedPath& each : outline.first) {
    const bool is_listed =
        !report.files.empty() && (!each.path.ends_with('/') || each.path.ends_with(".git/"));
    if (!is_listed)
      files.push_back(fmt::format("{} {}", history::operation_letter(each.operation), visible(each.path)));
  }
  const size_t total = report.files.empty() ? outline.count() : files.size();
  files.resize(std::min(files.size(), most_files));
  for (const std::string& file : files) text += "  " + file + "\n";
  if (total > files.size())
    text += fmt::format("  and {} more. `cordon history {}` lists them\n", total - files.size(), entry.id);
  for (const std::string& warning : report.warnings) text += "  Warning: " + visible(warning) + "\n";
  return diff.empty() ? text : text + "\n" + painter.diff(diff) + "\n";
}

boost::json::object history_entry_fields(const ShownEntry& shown) {
  const auto& [entry, report, diff] = shown;
  boost::json::object fields = tools::to_json_object(tools::fields_of(&report, tools::patch_report_fields));
  fields["kind"] = history::kind_name(entry.kind);
  fields["time"] = format_time(entry.time);
  fields["caller"] = caller_of(entry);
  fields["changed_files_count"] = entry.outline.count();
  if (!entry.title.empty()) fields["command"] = to_valid_utf8(entry.title);
  if (entry.undone_by != 0) fields["undone_by"] = std::to_string(entry.undone_by);
  if (!report.warnings.empty())
    fields["warnings"] = boost::json::array(report.warnings.begin(), report.warnings.end());
  if (!diff.empty()) fields["diff"] = diff;
  return fields;
}

/// `is_whole` asks for every file of a large entry.
ShownEntry prepare_entry(const history::History& changes, history::Entry entry, const LookCommand& command,
                         const Selected& selected, bool is_whole) {
  const bool is_small =
      entry.outline.count() <= most_files_in_a_list || entry.kind == history::Entry::Kind::patch;
  ShownEntry shown{std::move(entry)};
  const bool wants_files = is_small || is_whole || !selected.paths.empty();
  Result<history::Report> report =
      wants_files ? changes.report(shown.entry) : history::Report{.id = std::to_string(shown.entry.id)};
  shown.report = report.value_or(history::Report{.id = std::to_string(shown.entry.id),
                                                 .warnings = {report ? "" : report.error().message}});
  std::erase_if(shown.report.files, [&](const history::FileReport& file) {
    return !history::is_selected(file.path, selected.paths) &&
           (file.old_path.empty() || !history::is_selected(file.old_path, selected.paths));
  });
  for (const std::string& path : shown.entry.outline.not_kept)
    shown.report.warnings.push_back(fmt::format("There is no copy of {}.", path));
  if (command.brief || !(is_small || !selected.entries.ids.empty() || !selected.paths.empty())) return shown;
  const Result<std::string> diff = changes.diff({.ids = {shown.entry.id}}, {.paths = selected.paths});
  if (!diff) shown.report.warnings.push_back("No diff: " + diff.error().message);
  shown.diff = diff.value_or("");
  return shown;
}

Result<int> run_history(const workspace::Workspace& workspace, const LookCommand& command,
                        const Invocation& invocation) {
  const Selected selected = TRY(read_selection(command.selection, invocation.after_dashes, workspace));
  const history::History changes(workspace, nullptr);
  TRY(changes.catch_up());
  std::vector<history::Entry> entries;
  entries.reserve(selected.entries.ids.size());
  for (const int64_t id : selected.entries.ids) entries.push_back(TRY(changes.entry(id)));
  const bool is_named = !entries.empty();
  // One more than is shown tells whether there are older ones.
  if (!is_named) entries = TRY(changes.latest(command.count + 1, selected.paths));
  const bool truncated = !is_named && entries.size() > command.count;
  if (truncated) entries.pop_back();

  const Painter painter(command.color);
  Printout printout{.fields = {{"patches", boost::json::array()}, {"truncated", truncated}}};
  for (history::Entry& entry : entries) {
    const ShownEntry shown =
        prepare_entry(changes, std::move(entry), command, selected, is_named || invocation.json);
    if (invocation.json) printout.fields["patches"].as_array().push_back(history_entry_fields(shown));
    if (!invocation.json)
      printout.text += history_entry_text(shown, is_named ? SIZE_MAX / 10 : most_files_in_a_list, painter);
  }
  if (truncated) printout.text += "There are older entries. --count shows more.\n";
  if (entries.empty())
    printout.text = fmt::format("Nothing has changed {}in the workspace {} yet.\n",
                                selected.paths.empty() ? "" : "there ", visible(workspace.path()));
  TRY(invocation.json ? print_out(std::move(printout), true) : print_paged(printout.text));
  return 0;
}

Result<int> run_diff(const workspace::Workspace& workspace, const LookCommand& command,
                     const Invocation& invocation) {
  const Selected selected = TRY(read_selection(command.selection, invocation.after_dashes, workspace));
  const history::History changes(workspace, nullptr);
  TRY(changes.catch_up());
  const std::string diff = TRY(changes.diff(selected.entries, {.paths = selected.paths}));
  const Painter painter(command.color);
  // Into a file or a pipe it goes byte for byte, so that it can be applied.
  const bool is_for_a_person = painter.has_color() || ::isatty(STDOUT_FILENO) != 0;
  TRY(invocation.json ? print_out({.fields = {{"diff", to_valid_utf8(diff)}}}, true)
                      : print_paged(is_for_a_person ? painter.diff(diff) : diff));
  return 0;
}

using Look = Result<int> (*)(const workspace::Workspace&, const LookCommand&, const Invocation&);

std::pair<CLI::App&, LookCommand&> add_look(CLI::App& parent, Invocation& invocation, const std::string& name,
                                            const std::string& description, const std::string& example,
                                            Look look) {
  const auto command = std::make_shared<LookCommand>();
  const auto action = [command, look, &invocation](const server::Setup& setup) {
    return look(setup.workspace, *command, invocation);
  };
  CLI::App& app =
      add_subcommand(parent, invocation, name, description, example, settings::Scope::workspace, action);
  add_json_flag(app, invocation);
  add_selection_options(app, command->selection, look == run_diff);
  app.add_option("--color", command->color, "auto (the default), always or never")
      ->type_name("WHEN")
      ->check(one_of({"auto", "always", "never"}));
  return {app, *command};
}

}  // namespace

void add_history_subcommands(CLI::App& app, Invocation& invocation) {
  const auto [list, command] =
      add_look(app, invocation, "history", "Show the latest patches and commands, and what they changed",
               "cordon history --brief\n  cordon history 12\n  cordon history -- src/app.py", run_history);
  list.add_option("-n,--count", command.count, "How many to show (default 10)")
      ->type_name("N")
      ->check(CLI::Range(1, 1'000'000).description(""));
  list.add_flag("--brief", command.brief, "List the files without their diffs");
  add_look(app, invocation, "diff", "Show what the latest entry of the history changed, or several together",
           "cordon diff\n  cordon diff 12\n  cordon diff --since 1h -- src", run_diff);
}

}  // namespace cordon::cli
