#include "cli/watch/watch.h"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/log.h"
#include "base/text.h"
#include "base/unicode.h"
#include "cli/watch/background.h"
#include "cli/watch/board.h"
#include "cli/watch/details.h"
#include "cli/watch/view.h"
#include "ops/claims/binding.h"
#include "overview/labels.h"
#include "protocol/stop_signals.h"

namespace cordon::watch {
namespace {

using Clock = std::chrono::steady_clock;
using Answer = permissions::Decision::Answer;

constexpr std::chrono::milliseconds refresh_interval{250};
constexpr std::chrono::milliseconds status_interval{1000};
/// A key that is pressed this soon after a request comes into view was meant for something else.
constexpr std::chrono::milliseconds reaction_time{700};
constexpr std::chrono::seconds message_time{8};
constexpr size_t max_note_bytes = 500;
constexpr char32_t control_c = 3;

/// Something that the person does. It may be slow, and gives a line to show.
using Deed = std::function<Result<std::string>()>;

/// A question in the last row. What it is about is fixed when it is put, whatever the list does meanwhile.
struct Prompt {
  std::string question;
  /// Whether it takes a line of text, rather than y or n.
  bool takes_text = false;
  std::function<Result<std::string>(const std::string& text)> deed;
  std::string text;
};

class Watch {
 public:
  Watch(const workspace::Workspace& workspace, std::unique_ptr<Terminal> terminal)
      : workspace_(workspace), terminal_(std::move(terminal)) {}

  /// Until the person quits, the terminal goes, or `stop` becomes readable.
  void run(int stop) {
    while (!has_quit_) {
      refresh();
      update_pane();
      draw();
      std::array<pollfd, 3> watched{{{.fd = STDIN_FILENO, .events = POLLIN},
                                     {.fd = background_.ready_fd(), .events = POLLIN},
                                     {.fd = stop, .events = POLLIN}}};
      ::poll(watched.data(), watched.size(), static_cast<int>(refresh_interval.count()));
      if ((watched[0].revents & ~POLLIN) != 0 || watched[2].revents != 0) return;
      // Keys come first, so that they act on what was drawn.
      while (const std::optional<Key> key = terminal_->next_key()) {
        prompt_ ? answer_prompt(*key) : press(*key);
        update_pane();
      }
      background_.finish_what_is_done();
    }
  }

 private:
  void refresh() {
    const Clock::time_point now = Clock::now();
    if (now < next_refresh_) return;
    next_refresh_ = now + refresh_interval;
    const Item* item = board_.selected();
    if (item != nullptr && item->row != nullptr && item->row->is_running()) fetched_.clear();
    background_.start("timeline", [this] {
      auto rows = timeline_.read_news();
      return [this, rows = std::move(rows), undone = timeline_.undone()]() mutable {
        rows ? board_.add_rows(std::move(*rows), std::move(undone)) : complain(rows.error().message);
      };
    });
    background_.start("decisions", [this] {
      return [this, decisions = overview::list_decisions(workspace_)]() mutable {
        if (!decisions) return complain(decisions.error().message);
        if (board_.set_decisions(std::move(*decisions))) terminal_->ring();
      };
    });
    if (now < next_status_) return;
    next_status_ = now + status_interval;
    background_.start("daemons", [this] {
      return
          [this, daemons = control::list_daemons(workspace_.state_folder())] { board_.set_daemons(daemons); };
    });
  }

  /// Keeps the pane on the selected item.
  void update_pane() {
    const Item* item = board_.selected();
    if (const std::string key = item != nullptr ? item->key : ""; key != pane_key_) {
      pane_key_ = key;
      pane_ = {};
      fetched_.clear();
      wants_diff_ = false;
      shown_request_.reset();
      if (item != nullptr && item->waiting != nullptr) {
        shown_request_ = *item->waiting;
        answerable_from_ = Clock::now() + reaction_time;
        pane_.show(detail_of(*shown_request_, workspace_));
      }
    }
    if (item == nullptr || item->row == nullptr) return;
    const std::string wanted = fmt::format("{} {}", item->row->event.outcome, wants_diff_);
    if (wanted == fetched_) return;
    // One kind for each daemon, so that one that is stopped holds up only its own commands.
    const std::string kind =
        "detail " + (wants_diff_ || item->row->event.command_id.empty() ? "" : item->row->event.daemon);
    const bool has_started = background_.start(kind, [this, row = *item->row, diff = wants_diff_] {
      return [this, key = row.key, diff, detail = fetch_detail(row, diff, history_)] {
        if (key == pane_key_ && diff == wants_diff_) pane_.show(detail);
      };
    });
    if (has_started) fetched_ = wanted;
  }

  void draw() {
    const Size size = terminal_->size();
    if (size.rows < 8 || size.columns < 40) return terminal_->draw({{{{"This window is too small."}}}});
    std::vector<Line> lines{header_line(board_, workspace_)};
    if (!is_zoomed_)
      std::ranges::move(list_lines(board_, (size.rows - 3) * 9 / 20), std::back_inserter(lines));
    std::vector<Line> message;
    if (Clock::now() < message_until_) message = wrapped(message_, size.columns);
    message.resize(std::min(message.size(), size.rows / 6));
    std::ranges::move(pane_.lines({size.rows - lines.size() - message.size() - 1, size.columns}),
                      std::back_inserter(lines));
    std::ranges::move(message, std::back_inserter(lines));
    lines.push_back(last_line(size.columns));
    terminal_->draw(lines);
  }

  Line last_line(size_t columns) const {
    if (prompt_) {
      const std::string_view typed =
          utf8_suffix(prompt_->text, columns - std::min(columns, prompt_->question.size() + 4));
      if (prompt_->takes_text)
        return {{{fmt::format(" {} {}_", prompt_->question, typed), Style::strong}}, {}, true};
      return {{{" " + prompt_->question, Style::strong}}, {"y yes  n no ", Style::strong}, true};
    }
    Line line{{}, {"q quit "}, true};
    for (const auto& [key, meaning] : offered_keys()) {
      line.spans.push_back({fmt::format(" {}", key), Style::strong});
      line.spans.push_back({fmt::format(" {} ", meaning)});
    }
    return line;
  }

  std::vector<std::pair<std::string_view, std::string_view>> offered_keys() const {
    std::vector<std::pair<std::string_view, std::string_view>> keys;
    if (can_answer() && shown_request_->is_held()) keys = {{"y", "put back"}, {"n", "discard"}};
    if (can_answer() && !shown_request_->is_held())
      keys = {{"y", "once"}, {"t", "this session"}, {"a", "always"}, {"n", "no"}};
    if (const overview::Row* row = selected_row()) {
      if (row->is_running()) keys.emplace_back("x", "kill");
      if (const auto* live = board_.live(*row); live != nullptr && !live->ports.empty())
        keys.emplace_back("p", "publish");
      if (has_two_views(*row)) keys.emplace_back("d", wants_diff_ ? "output" : "diff");
      if (can_undo(*row)) keys.emplace_back("u", "undo");
    }
    keys.emplace_back("Up/Down", "select");
    keys.emplace_back("Enter", is_zoomed_ ? "list" : "zoom");
    if (!board_.is_following() && !shown_request_) keys.emplace_back("Esc", "follow");
    return keys;
  }

  const overview::Row* selected_row() const {
    return board_.selected() != nullptr ? board_.selected()->row : nullptr;
  }
  bool can_answer() const { return shown_request_ && Clock::now() >= answerable_from_; }
  bool can_undo(const overview::Row& row) const {
    return !row.event.history_ids.empty() && !board_.is_undone(row);
  }
  static bool has_two_views(const overview::Row& row) {
    return !row.event.command_id.empty() && !row.event.history_ids.empty();
  }

  void press(const Key& key) {
    using enum Key::Kind;
    const auto is = [&](Key::Kind kind, char32_t letter) {
      return key.kind == kind || (key.kind == character && key.character == letter);
    };
    message_until_ = {};
    if (is(up, 'k')) return board_.move(-1);
    if (is(down, 'j')) return board_.move(1);
    if (is(home, 'g')) return board_.move(-std::ssize(board_.items()));
    if (is(page_up, 'b') || is(page_down, ' ')) {
      // The person is reading this item, so a newer one must not take its place.
      board_.move(0);
      return pane_.scroll(is(page_up, 'b') ? -1 : 1);
    }
    if (key.kind == enter) {
      is_zoomed_ = !is_zoomed_;
      return board_.move(0);
    }
    if (is(end, 'G') || key.kind == escape) {
      is_zoomed_ = false;
      return board_.follow();
    }
    has_quit_ = key.character == 'q' || key.character == control_c;
    if (can_answer()) press_on_request(key.character, *shown_request_);
    if (const overview::Row* row = selected_row()) press_on_row(key.character, *row);
  }

  void press_on_request(char32_t letter, const overview::Waiting& shown) {
    const auto answering = [this, shown](Answer answer, const std::string& note) {
      return overview::answer(workspace_, shown, {.answer = answer, .note = note});
    };
    if (letter == 'n') {
      prompt_ = {
          shown.is_held() ? "Discard this change for good?" : "No. Add a note for the agent, or press Enter:",
          !shown.is_held(), std::bind_front(answering, Answer::no)};
    } else if (letter == 'y' || (!shown.is_held() && (letter == 't' || letter == 'a'))) {
      carry_out(std::bind_front(answering,
                                letter == 'y'   ? Answer::as_asked
                                : letter == 't' ? Answer::session
                                                : Answer::always,
                                ""));
    }
  }

  void press_on_row(char32_t letter, const overview::Row& row) {
    const activity::Event& event = row.event;
    const control::RunningCommand* live = board_.live(row);
    if (letter == 'd' && has_two_views(row)) {
      wants_diff_ = !wants_diff_;
      pane_ = {};
      board_.move(0);
    } else if (letter == 'x' && row.is_running()) {
      prompt_ = {
          "Kill " + overview::subject_label(event) + "?", false,
          asking(event.daemon, {.verb = "kill", .command_id = event.command_id}, "It has been told to end.")};
    } else if (letter == 'p' && live != nullptr && !live->ports.empty()) {
      const control::Ports ports{live->ports.front(), live->ports.front()};
      prompt_ = {fmt::format("Publish port {}?", ports.host_port), false,
                 asking(event.daemon, {.verb = "publish", .ports = ports},
                        "It is at " + overview::published_url(ports))};
    } else if (letter == 'u' && can_undo(row)) {
      prompt_ = {"Undo " + event.changed + "?", false,
                 [this, ids = event.history_ids](const std::string&) { return undo(ids); }};
    }
  }

  decltype(Prompt::deed) asking(const std::string& daemon, const control::Question& question,
                                const std::string& report) const {
    return [this, daemon, question, report](const std::string& /*text*/) -> Result<std::string> {
      TRY(control::ask(workspace_.state_folder(), daemon, question));
      return report;
    };
  }

  Result<std::string> undo(const std::vector<int64_t>& ids) const {
    const auto undone = history_.undo({.ids = ids}, {.caller = std::string(history::user_caller)});
    if (!undone && undone.error().conflicts.empty()) return std::unexpected(undone.error().error);
    if (!undone) {
      return fail(Code::patch_conflict,
                  "Nothing was undone, since a later edit to {} is in the way. `cordon undo {}` shows it, "
                  "and --force overwrites it.",
                  excerpt(undone.error().conflicts.front().path, 60), fmt::join(ids, " "));
    }
    const std::string report = history::report_text(undone->report);
    return report.substr(report.rfind('\n') + 1);
  }

  void answer_prompt(const Key& key) {
    using enum Key::Kind;
    std::string& text = prompt_->text;
    if (key.kind == other) return;
    if (prompt_->takes_text ? key.kind == enter : key.character == 'y') {
      carry_out(std::bind_front(prompt_->deed, text));
    } else if (prompt_->takes_text && key.kind != escape && key.character != control_c) {
      if (key.kind == backspace && !text.empty()) text.resize(utf8_prefix(text, text.size() - 1).size());
      if (key.character >= ' ' && text.size() < max_note_bytes) append_code_point(key.character, text);
      return;
    }
    prompt_.reset();
  }

  void carry_out(Deed deed) {
    background_.start(fmt::format("deed {}", ++deeds_), [this, deed = std::move(deed)] {
      return [this, report = deed()] {
        tell(report ? Span{*report, Style::good} : Span{report.error().message, Style::bad});
        next_refresh_ = next_status_ = {};
      };
    });
  }

  void tell(Span message) {
    message_ = std::move(message);
    message_until_ = Clock::now() + message_time;
  }

  /// A failure that comes back at each refresh must not hide the keys for ever.
  void complain(const std::string& message) {
    if (complaints_.insert(message).second) tell({message, Style::bad});
  }

  const workspace::Workspace& workspace_;
  const history::History history_{workspace_, claims::reader_for(workspace_)};
  /// Only the work of one kind uses it.
  overview::Timeline timeline_{history_};

  Board board_;
  Pane pane_;
  std::string pane_key_;
  /// What has been fetched for the pane's item.
  std::string fetched_;
  bool wants_diff_ = false;
  bool is_zoomed_ = false;
  /// An answer goes to this copy, whatever has become of the stored request.
  std::optional<overview::Waiting> shown_request_;
  Clock::time_point answerable_from_;

  std::optional<Prompt> prompt_;
  Span message_;
  Clock::time_point message_until_;
  std::set<std::string> complaints_;
  Clock::time_point next_refresh_;
  Clock::time_point next_status_;
  uint64_t deeds_ = 0;
  bool has_quit_ = false;

  /// After all that its work uses.
  Background background_{[this](const std::string& fault) { complain(fault); }};
  /// Last, so that the person has the terminal back while that work ends.
  std::unique_ptr<Terminal> terminal_;
};

}  // namespace

Result<> run(const workspace::Workspace& workspace) {
  // Before ncurses, whose own handlers would exit in the middle of an undo.
  const int stop = TRY(protocol::watch_stop_signals());
  auto terminal = TRY(Terminal::open());
  // A warning would be written across the screen.
  log::set_level(log::Level::error);
  Watch(workspace, std::move(terminal)).run(stop);
  return {};
}

}  // namespace cordon::watch
