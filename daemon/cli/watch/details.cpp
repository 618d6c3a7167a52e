#include "cli/watch/details.h"

#include "base/text.h"
#include "control/client.h"
#include "overview/labels.h"

namespace cordon::watch {
namespace {

constexpr size_t max_diff_bytes = 512 * kib;

void add_diff(const activity::Event& event, const history::History& history, Detail& detail) {
  const Result<std::string> diff = history.diff({.ids = event.history_ids});
  if (!diff) return detail.parts.push_back({"There is no diff", diff.error().message});
  detail.parts.push_back({"", std::string(utf8_prefix(*diff, max_diff_bytes)), true});
  if (diff->size() > max_diff_bytes)
    detail.parts.push_back({fmt::format("`cordon diff {}` has the rest.", event.history_ids.back())});
}

void add_output(const activity::Event& event, const history::History& history, Detail& detail) {
  const auto answer = control::ask(history.workspace().state_folder(), event.daemon,
                                   {.verb = "output", .command_id = event.command_id});
  auto output = answer ? control::from_json<control::Output>(*answer) : std::unexpected(answer.error());
  if (!output) {
    const bool is_forgotten = output.error().code == Code::command_not_found;
    return detail.parts.push_back(
        {"There is no output to show",
         is_forgotten ? "Its daemon keeps it for an hour at most." : output.error().message});
  }
  // The log's line has lost whatever looked secret, and the daemon's is whole.
  detail.head = "$ " + output->cmd;
  detail.shows_ends = true;
  if (!output->out.empty()) detail.parts.push_back({"", std::move(output->out)});
  if (!output->errors.empty()) detail.parts.push_back({"stderr", std::move(output->errors)});
}

}  // namespace

Detail detail_of(const overview::Waiting& waiting, const workspace::Workspace& workspace) {
  return {waiting.is_held() ? "Cordon holds this change" : "The agent asks for permission",
          waiting.consequence,
          {{"", overview::details_of(waiting, workspace)}}};
}

Detail fetch_detail(const overview::Row& row, bool wants_diff, const history::History& history) {
  const activity::Event& event = row.event;
  const bool is_command = !event.command_id.empty();
  const bool shows_diff = !event.history_ids.empty() && (wants_diff || !is_command);
  std::vector<std::string> remarks = overview::remarks_on(event);
  remarks.insert(remarks.begin(), overview::result_label(event));
  Detail detail{fmt::format("{}: {}",
                            shows_diff   ? "Diff"
                            : is_command ? "Output"
                                         : event.tool,
                            join(remarks, "; "))};
  if (event.tool == "exec_command") {
    detail.head = "$ " + event.subject;
  } else if (!shows_diff) {
    detail.head = event.subject;
  }
  if (shows_diff) {
    add_diff(event, history, detail);
  } else if (is_command) {
    add_output(event, history, detail);
  }
  return detail;
}

}  // namespace cordon::watch
