#include "cli/watch/view.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"
#include "overview/labels.h"

namespace cordon::watch {
namespace {

std::string daemons_label(const std::vector<control::Daemon>& daemons) {
  std::set<std::string> labels;
  for (const control::Daemon& daemon : daemons) {
    if (!daemon.answer) {
      labels.insert(fmt::format("daemon {} does not answer", daemon.pid()));
      continue;
    }
    const control::Status& status = *daemon.answer;
    labels.insert(fmt::format(
        "{}, {} mode", status.clients.empty() ? "no client" : overview::client_label(status.clients[0]),
        status.permission_mode));
  }
  return labels.empty() ? "no daemon" : join(std::vector(labels.begin(), labels.end()), "; ");
}

Span row_tag(const Board& board, const overview::Row& row) {
  if (const control::RunningCommand* live = board.live(row))
    return {std::string(
                trim(overview::ports_label(live->ports) + "  " + overview::duration_label(live->elapsed_ms))),
            Style::accent};
  if (row.event.history_ids.empty()) return {};
  return board.is_undone(row) ? Span{"undone", Style::faint} : Span{"diff", Style::accent};
}

Line item_line(const Board& board, const Item& item) {
  const Span mark{&item == board.selected() ? ">" : " ", Style::strong};
  if (item.waiting != nullptr) {
    return {{mark,
             {fmt::format("{:9}{:<16}", "", item.waiting->is_held() ? "held   for you" : "waits  for you"),
              Style::notice},
             {item.waiting->headline, Style::strong}}};
  }
  const activity::Event& event = item.row->event;
  const Style result = item.row->is_running()        ? Style::accent
                       : overview::went_wrong(event) ? Style::bad
                                                     : Style::good;
  return {{mark,
           {overview::local_time(event.time_ms) + " ", Style::faint},
           {fmt::format("{:<6} ", overview::verb_label(event))},
           {fmt::format("{:<8} ", overview::result_label(event)), result},
           {overview::subject_label(event), &item == board.selected() ? Style::strong : Style::plain}},
          row_tag(board, *item.row)};
}

}  // namespace

Line header_line(const Board& board, const workspace::Workspace& workspace) {
  const std::string& home = workspace.user().home;
  const std::string place = is_within(workspace.path(), home)
                                ? join_path("~", relative_to(workspace.path(), home))
                                : std::string(base_name(workspace.path()));
  const auto running = std::ranges::count_if(
      board.items(), [](const Item& item) { return item.row && item.row->is_running(); });
  std::vector<std::string> counts;
  for (const auto& [count, what] : {std::pair(std::ssize(board.decisions().waiting), "waiting"),
                                    {running, "running"},
                                    {std::ssize(board.decisions().grants), "granted"}}) {
    if (count > 0) counts.push_back(fmt::format("{} {}", count, what));
  }
  return {{{" " + place + "  ", Style::strong}, {daemons_label(board.daemons())}},
          {join(counts, ", ") + " ", Style::strong},
          true};
}

std::vector<Line> list_lines(const Board& board, size_t rows) {
  const std::vector<Item>& items = board.items();
  // The end of the list, unless the selection is further up.
  const size_t selected = board.selected_index();
  const size_t top =
      std::min(items.size() - std::min(items.size(), rows), selected - std::min(selected, rows / 4));
  std::vector<Line> lines;
  for (size_t i = top; i < std::min(items.size(), top + rows); ++i)
    lines.push_back(item_line(board, items[i]));
  if (items.empty()) lines.push_back({{{" No agent has done anything here yet.", Style::faint}}});
  lines.resize(rows);
  return lines;
}

}  // namespace cordon::watch
