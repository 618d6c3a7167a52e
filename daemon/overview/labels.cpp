#include "overview/labels.h"

#include <array>
#include <cstring>
#include <ctime>

#include "base/text.h"

namespace cordon::overview {
namespace {

constexpr auto tool_verbs = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"exec_command", "run"},
    {"write_stdin", "type"},
    {"kill_command", "kill"},
    {"read_file", "read"},
    {"view_image", "view"},
    {"list_dir", "list"},
    {"list_files", "list"},
    {"search_text", "search"},
    {"apply_patch", "patch"},
    {"request_permissions", "ask"},
    {"git_status", "git"},
    {"git_diff", "git"},
    {"git_log", "git"},
    {"git_show", "git"},
    {"git_blame", "git"},
});

bool shows_changes_as_subject(const activity::Event& event) {
  return !event.changed.empty() && (event.tool == "apply_patch" || event.subject.empty());
}

}  // namespace

std::string local_time(int64_t unix_ms, const char* format) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm parts{};
  std::array<char, 64> text{};
  if (::localtime_r(&seconds, &parts) == nullptr) return "?";
  return {text.data(), std::strftime(text.data(), text.size(), format, &parts)};
}

std::string duration_label(int64_t milliseconds) {
  const int64_t seconds = milliseconds / 1000;
  if (seconds < 1) return fmt::format("{} ms", milliseconds);
  if (seconds < 10) return fmt::format("{}.{} s", seconds, milliseconds % 1000 / 100);
  if (seconds < 120) return fmt::format("{} s", seconds);
  return seconds < 7200 ? fmt::format("{} min", seconds / 60) : fmt::format("{} h", seconds / 3600);
}

std::string verb_label(const activity::Event& event) {
  for (const auto& [tool, verb] : tool_verbs) {
    if (tool == event.tool) return std::string(verb);
  }
  return excerpt(event.tool, 40);
}

std::string result_label(const activity::Event& event) {
  if (event.outcome != "exited") return event.outcome == "terminated" ? "killed" : excerpt(event.outcome, 20);
  if (!event.signal) return fmt::format("exit {}", event.exit_code.value_or(0));
  const char* name = ::sigabbrev_np(static_cast<int>(*event.signal));
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", *event.signal);
}

bool went_wrong(const activity::Event& event) {
  if (event.outcome == "exited") return event.exit_code != 0;
  return event.outcome != "ok" && event.outcome != "running" && event.outcome != "asked";
}

std::string subject_label(const activity::Event& event) {
  if (shows_changes_as_subject(event)) return visible(event.changed);
  std::string subject = visible(trim(event.subject));
  if (verb_label(event) != "git") return subject;
  return std::string(trim(event.tool.substr(event.tool.find('_') + 1) + " " + subject));
}

std::vector<std::string> remarks_on(const activity::Event& event) {
  std::vector<std::string> remarks;
  if (!event.caller.empty()) remarks.push_back("by " + visible(event.caller));
  if (event.duration_ms >= 1000) remarks.push_back("took " + duration_label(*event.duration_ms));
  if (!event.reasons.empty()) remarks.push_back(visible(join(event.reasons, " ")));
  if (!event.history_ids.empty()) {
    const int64_t first = event.history_ids.front();
    const int64_t last = event.history_ids.back();
    remarks.push_back(fmt::format("history {}{}{}", first, first == last ? "" : fmt::format(" to {}", last),
                                  shows_changes_as_subject(event) ? "" : ": " + visible(event.changed)));
  }
  return remarks;
}

std::string client_label(const control::Client& client) {
  if (client.name.empty()) return client.caller.empty() ? "an unnamed client" : visible(client.caller);
  return visible(client.caller.empty() ? client.name : fmt::format("{} ({})", client.name, client.caller));
}

std::string ports_label(const std::vector<uint16_t>& ports) {
  std::string label;
  for (const uint16_t port : ports) label += fmt::format("{}:{}", label.empty() ? "" : " ", port);
  return label;
}

std::string published_url(const control::Ports& ports) {
  return fmt::format("http://127.0.0.1:{}", ports.host_port);
}

}  // namespace cordon::overview
