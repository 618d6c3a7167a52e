// `cordon status`.

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/permissions.h"
#include "cli/subcommand.h"
#include "control/client.h"
#include "history/history.h"
#include "overview/labels.h"
#include "overview/waiting.h"
#include "permissions/wording.h"

namespace cordon::cli {
namespace {

using overview::duration_label;

void add_status_section(std::string& text, std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  text += fmt::format("\n\n{}", title);
  for (const std::string& line : lines) text += "\n  " + line;
}

std::vector<std::string> daemon_lines(const control::Status& status) {
  const int64_t now = activity::unix_milliseconds_now();
  std::vector<std::string> lines;
  lines.reserve(status.clients.size());
  for (const control::Client& client : status.clients) {
    lines.push_back(fmt::format("client     {}: {} call{}, last seen {} ago", overview::client_label(client),
                                client.calls, client.calls == 1 ? "" : "s",
                                duration_label(now - client.last_seen_ms)));
  }
  for (const control::RunningCommand& command : status.commands) {
    lines.push_back(fmt::format("running    {} for {}{}{}: {}", visible(command.command_id),
                                duration_label(command.elapsed_ms),
                                command.caller.empty() ? "" : " by " + visible(command.caller),
                                command.ports.empty() ? "" : " on " + overview::ports_label(command.ports),
                                excerpt(trim(command.cmd))));
  }
  for (const control::Ports& ports : status.published)
    lines.push_back(
        fmt::format("published  port {} at {}", ports.sandbox_port, overview::published_url(ports)));
  for (const control::Ports& ports : status.forwarded)
    lines.push_back(fmt::format("forwarded  your port {}, as port {} in the sandbox", ports.host_port,
                                ports.sandbox_port));
  return lines;
}

void add_daemons(const std::vector<control::Daemon>& daemons, Printout& printout) {
  boost::json::array all;
  for (const control::Daemon& daemon : daemons) {
    boost::json::object fields{{"pid", parse_integer<int64_t>(daemon.pid()).value_or(0)},
                               {"answers", daemon.answer.has_value()}};
    if (daemon.answer) {
      const control::Status& status = *daemon.answer;
      const boost::json::value more = control::to_json(status);
      fields.insert(more.get_object().begin(), more.get_object().end());
      printout.text +=
          "\n\n" +
          visible(fmt::format(
              "Daemon {}: {} mode, {}, {} tools on {}, up {}", daemon.pid(), status.permission_mode,
              status.tier.empty() ? "no sandbox" : status.tier + " tier", status.toolset, status.transport,
              duration_label(activity::unix_milliseconds_now() - status.started_ms)));
      for (const std::string& line : daemon_lines(status)) printout.text += "\n  " + line;
    } else {
      fields["problem"] = daemon.answer.error().message;
      printout.text +=
          "\n\n" + visible(fmt::format("Daemon {}: {}", daemon.pid(), daemon.answer.error().message));
    }
    all.push_back(std::move(fields));
  }
  printout.fields["daemons"] = std::move(all);
  if (daemons.empty())
    printout.text += "\n\nNo daemon serves it. A client may start one only with its first call.";
}

Result<> add_decisions(const workspace::Workspace& workspace, Printout& printout) {
  const overview::Decisions decisions = TRY(overview::list_decisions(workspace));
  std::vector<std::string> lines;
  for (const overview::Waiting& waiting : decisions.waiting) {
    lines.push_back(fmt::format("{}  {}", waiting.id, waiting.headline));
    if (waiting.is_held()) {
      printout.fields["held"].as_array().push_back(held_json(std::get<quarantine::HeldItem>(waiting.source)));
      continue;
    }
    lines.push_back(fmt::format("{:{}}  {}", "", waiting.id.size(), waiting.consequence));
    printout.fields["requests"].as_array().push_back(
        record_json(std::get<permissions::Record>(waiting.source)));
  }
  add_status_section(printout.text,
                     "Waiting for you, in `cordon watch` or `cordon permissions list`:", lines);
  lines.clear();
  for (const permissions::Record& grant : decisions.grants) {
    const bool is_for_one_call = grant.request.scope == permissions::Scope::once;
    lines.push_back(fmt::format("{}  {:<7}  {}", grant.id, name_of(grant.request.scope),
                                is_for_one_call ? headline(grant) : reach_of(grant)));
    printout.fields["grants"].as_array().push_back(record_json(grant));
  }
  add_status_section(printout.text, "Granted:", lines);
  return {};
}

/// The changes that still stand, from the last day or from the start of the oldest daemon.
Result<> add_changes(const workspace::Workspace& workspace, const std::vector<control::Daemon>& daemons,
                     Printout& printout) {
  constexpr size_t examined_entries = 1000;
  int64_t since = unix_seconds_now() - (int64_t{24} * 3600);
  for (const control::Daemon& daemon : daemons) {
    if (daemon.answer) since = std::min(since, daemon.answer->started_ms / 1000);
  }
  const std::vector<history::Entry> entries =
      TRY(history::History(workspace, nullptr).latest(examined_entries));
  history::Outline outline;
  boost::json::array ids;
  for (const history::Entry& entry : entries | std::views::reverse) {
    if (entry.time < since || entry.undone_by != 0 || entry.kind == history::Entry::Kind::undo) continue;
    outline.add(entry.outline);
    ids.push_back(entry.id);
  }
  boost::json::array files;
  for (const history::ChangedPath& changed : outline.first) files.emplace_back(to_valid_utf8(changed.path));
  if (ids.empty()) printout.text += "\n\nNothing has changed in the last day.";
  if (!ids.empty()) {
    add_status_section(printout.text,
                       fmt::format("Changed, as `cordon diff --since {}` shows:", ids.front().as_int64()),
                       {history::outline_text(outline)});
  }
  printout.fields["changed"] = {{"since", format_time(since)},
                                {"history_ids", std::move(ids)},
                                {"files", std::move(files)},
                                {"files_count", outline.count()}};
  return {};
}

Result<> show_status(const workspace::Workspace& workspace, bool as_json) {
  Printout printout{.fields = {{"workspace", to_valid_utf8(workspace.path())}},
                    .text = "Workspace " + visible(workspace.path())};
  for (const char* list : {"daemons", "requests", "held", "grants"}) printout.fields[list].emplace_array();
  const std::vector<control::Daemon> daemons = control::list_daemons(workspace.state_folder());
  add_daemons(daemons, printout);
  // A part that cannot be read must not hide the others.
  for (const Result<>& part :
       {add_decisions(workspace, printout), add_changes(workspace, daemons, printout)}) {
    if (!part) printout.warnings.push_back(part.error().message);
  }
  return print_out(std::move(printout), as_json);
}

}  // namespace

void add_status_subcommand(CLI::App& app, Invocation& invocation) {
  const auto action = [&invocation](const server::Setup& setup) -> Result<int> {
    TRY(show_status(setup.workspace, invocation.json));
    return 0;
  };
  add_json_flag(add_subcommand(app, invocation, "status",
                               "Show the daemons, running commands, requests, grants and changes",
                               "cordon status", settings::Scope::workspace, action),
                invocation);
}

}  // namespace cordon::cli
