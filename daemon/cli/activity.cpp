// `cordon log` and `cordon watch`: looking at what agents do.

#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/paging.h"
#include "cli/subcommand.h"
#include "cli/watch/watch.h"
#include "control/client.h"
#include "overview/labels.h"
#include "overview/timeline.h"

namespace cordon::cli {
namespace {

struct LogCommand {
  size_t count = 50;
  bool follows = false;
};

boost::json::object event_fields(const activity::Event& event) {
  boost::json::object fields = activity::to_json(event);
  fields.erase("version");
  fields["time"] = format_time(event.time_ms / 1000);
  return fields;
}

/// A row as one line, which ends with the agent's text, and a second line for any remarks.
class LogText {
 public:
  std::string of(const std::vector<overview::Row>& rows) {
    std::string text;
    for (const overview::Row& row : rows) {
      const activity::Event& event = row.event;
      if (const std::string day = overview::local_time(event.time_ms, "%F"); std::exchange(day_, day) != day)
        text += painter_.line(day, "1");
      const std::string line =
          fmt::format("{}  {:<6} {:<8} {}", overview::local_time(event.time_ms), overview::verb_label(event),
                      overview::result_label(event), overview::subject_label(event));
      text += painter_.line(trim(line), overview::went_wrong(event) ? "31" : "");
      if (const std::vector<std::string> remarks = overview::remarks_on(event); !remarks.empty())
        text += painter_.line(fmt::format("{:26}{}", "", join(remarks, "; ")), "2");
    }
    return text;
  }

 private:
  Painter painter_{"auto"};
  std::string day_ = overview::local_time(activity::unix_milliseconds_now(), "%F");
};

/// Until whatever reads stdout has gone.
Result<> follow_log(overview::Timeline& timeline, std::vector<overview::Row> rows, bool as_json) {
  constexpr int interval_ms = 200;
  for (LogText text;;) {
    if (!as_json) TRY(write_all(STDOUT_FILENO, text.of(rows)));
    for (const overview::Row& row : rows) {
      if (as_json) TRY(print_json(event_fields(row.event)));
    }
    if (pollfd output{.fd = STDOUT_FILENO}; ::poll(&output, 1, interval_ms) > 0) return {};
    rows = TRY(timeline.read_news());
  }
}

Result<> show_log(const workspace::Workspace& workspace, const LogCommand& command, bool as_json) {
  // A daemon that does not answer has at most a moment's events left to write.
  control::ask_all(workspace.state_folder(), {.verb = "flush"}, std::chrono::seconds(1));
  const history::History changes(workspace, nullptr);
  overview::Timeline timeline(changes);
  std::vector<overview::Row> rows = TRY(timeline.read_news());
  const bool truncated = rows.size() > command.count;
  if (truncated) rows.erase(rows.begin(), rows.end() - static_cast<ptrdiff_t>(command.count));
  if (command.follows) return follow_log(timeline, std::move(rows), as_json);
  if (as_json) {
    boost::json::array events;
    for (const overview::Row& row : rows) events.push_back(event_fields(row.event));
    return print_out({.fields = {{"events", std::move(events)}, {"truncated", truncated}}}, true);
  }
  if (rows.empty() && !truncated)
    return print_out(
        {.text = fmt::format("No agent has done anything in {} yet.", visible(workspace.path()))}, false);
  return write_all(STDOUT_FILENO,
                   (truncated ? "There are older events. --count shows more.\n" : "") + LogText().of(rows));
}

}  // namespace

void add_activity_subcommands(CLI::App& app, Invocation& invocation) {
  const auto command = std::make_shared<LogCommand>();
  const auto action = [command, &invocation](const server::Setup& setup) -> Result<int> {
    const Result<> shown = show_log(setup.workspace, *command, invocation.json);
    // As with `cordon log | head`.
    if (!shown && shown.error().system_error != EPIPE) return std::unexpected(shown.error());
    return 0;
  };
  CLI::App& log =
      add_subcommand(app, invocation, "log", "Show what agents ran, read and changed, and what was refused",
                     "cordon log --follow", settings::Scope::workspace, action);
  add_json_flag(log, invocation);
  log.add_flag("-f,--follow", command->follows,
               "Go on printing as things happen. With --json, one event a line");
  log.add_option("-n,--count", command->count, "How many earlier events to show (default 50)")
      ->type_name("N")
      ->check(CLI::Range(0, 1'000'000).description(""));

  add_subcommand(app, invocation, "watch",
                 "Watch agents on the whole screen, and approve, deny, kill or undo", "cordon watch",
                 settings::Scope::workspace, [](const server::Setup& setup) -> Result<int> {
                   TRY(watch::run(setup.workspace));
                   return 0;
                 });
}

}  // namespace cordon::cli
