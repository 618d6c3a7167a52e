#include "cli/permission_prompts.h"

#include <poll.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <set>
#include <string>
#include <thread>

#include "base/io.h"
#include "base/text.h"
#include "commands/layers/quarantine/held.h"
#include "permissions/answers.h"
#include "permissions/grant_store.h"
#include "permissions/wording.h"

namespace cordon::cli {
namespace {

using permissions::Record;
using permissions::Status;

constexpr int watch_interval_ms = 200;
/// What is typed this soon after a request appears was meant for something else.
constexpr std::chrono::milliseconds reaction_time{700};

std::optional<permissions::Decision> decision_in(std::string_view line, const Record& record) {
  using Answer = permissions::Decision::Answer;
  const std::string word(line.substr(0, line.find(' ')));
  if (word == "n" || word == "no")
    return permissions::Decision{.answer = Answer::no, .note = std::string(line.substr(word.size()))};
  const bool is_writable = word.ends_with('w') && record.has_path();
  const std::string_view key = line.substr(0, line.size() - (is_writable ? 1 : 0));
  if (key == "y" || key == "yes" || (is_writable && key.empty()))
    return permissions::Decision{Answer::as_asked, is_writable};
  if (key == "t" || key == "a")
    return permissions::Decision{key == "a" ? Answer::always : Answer::session, is_writable};
  return std::nullopt;
}

class Prompts {
 public:
  explicit Prompts(const workspace::Workspace& workspace)
      : workspace_(workspace), store_(workspace.state_folder()) {}

  Result<> run() {
    while (!ended_) {
      const std::vector<Record> records = TRY(store_.list());
      const auto next = std::ranges::find_if(records, [&](const Record& record) {
        return record.status == Status::pending && !skipped_.contains(record.id);
      });
      const std::vector<quarantine::HeldItem> held = TRY(quarantine::Held(workspace_).list());
      const auto item =
          std::ranges::find_if(held, [&](const auto& each) { return !skipped_.contains(each.id); });
      if (next != records.end()) {
        TRY(put_to_person(*next));
      } else if (item != held.end()) {
        TRY(put_to_person(*item));
      } else {
        next_line();
      }
    }
    return {};
  }

 private:
  /// Nothing if no line comes within the interval.
  std::optional<std::string> next_line() {
    pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
    if (::poll(&input, 1, watch_interval_ms) <= 0) return std::nullopt;
    std::array<char, 4 * kib> line{};
    const ssize_t count = retry_interrupted([&] { return ::read(STDIN_FILENO, line.data(), line.size()); });
    ended_ = count <= 0;
    if (ended_) return std::nullopt;
    const std::string_view text = trim(std::string_view(line.data(), count));
    const size_t first_word = std::min(text.find(' '), text.size());
    return to_lower(text.substr(0, first_word)).append(text.substr(first_word));
  }

  static Result<> show(std::string_view description, std::string_view notice) {
    TRY(write_all(STDOUT_FILENO, fmt::format("\a\n{}{}\n", description, notice)));
    std::this_thread::sleep_for(reaction_time);
    if (::tcflush(STDIN_FILENO, TCIFLUSH) != 0) return fail_errno("cannot discard what was typed ahead");
    return {};
  }

  Result<> put_to_person(const quarantine::HeldItem& item) {
    TRY(show(describe(item, workspace_.path()), quarantine::held_notice));
    skipped_.insert(item.id);
    TRY(write_all(STDOUT_FILENO,
                  fmt::format("Put {} back? y: yes, d: discard it, anything else: skip > ", item.id)));
    std::optional<std::string> line;
    while (!line && !ended_) line = next_line();
    if (line != "y" && line != "yes" && line != "d") return {};
    const quarantine::Held held(workspace_);
    const auto done = line == "d" ? held.discard(item.id) : held.put_back(item.id);
    return write_all(STDOUT_FILENO, (done ? "Done." : done.error().message) + "\n");
  }

  Result<> put_to_person(const Record& record) {
    TRY(show(describe(record), permissions::shared_grant_notice));
    const std::string prompt =
        fmt::format("Grant {} ({})? y: yes, t: this session, a: always, {}n [NOTE]: no, s: skip > ",
                    record.permission_names().front(), record.id,
                    record.has_path() ? "w: yes and writable (or tw, aw), " : "");
    TRY(write_all(STDOUT_FILENO, prompt));
    while (!ended_) {
      const std::optional<std::string> line = next_line();
      if (const auto decision = decision_in(line.value_or(""), record))
        return report(answer_in_terminal(workspace_, record, *decision));
      if (line == "s" || line == "skip") {
        skipped_.insert(record.id);
        return {};
      }
      if (const auto now = store_.find(record.id); !now || now->status != Status::pending) {
        TRY(write_all(STDOUT_FILENO, "\n"));
        return report(now);
      }
      if (line) TRY(write_all(STDOUT_FILENO, prompt));
    }
    return {};
  }

  static Result<> report(const Result<Record>& record) {
    if (record)
      return write_all(STDOUT_FILENO, fmt::format("{} is {}.\n", record->id, name_of(record->status)));
    if (record.error().code == Code::invalid_argument)
      return write_all(STDOUT_FILENO, record.error().message + "\n");
    if (record.error().code != Code::not_found) return std::unexpected(record.error());
    return write_all(STDOUT_FILENO, "That request was answered elsewhere, or has expired.\n");
  }

  const workspace::Workspace& workspace_;
  permissions::GrantStore store_;
  std::set<std::string> skipped_;
  bool ended_ = false;
};

}  // namespace

Result<> watch_permissions(const workspace::Workspace& workspace) {
  if (::isatty(STDIN_FILENO) == 0) {
    return fail(
        Code::invalid_argument,
        "`permissions watch` needs a terminal. A script can use `list --json`, `approve` and `deny`.");
  }
  TRY(write_all(STDOUT_FILENO,
                fmt::format("Waiting for requests in {}. Ctrl-D ends this.\n", visible(workspace.path()))));
  return Prompts(workspace).run();
}

}  // namespace cordon::cli
