#include "activity/event.h"

#include <array>
#include <chrono>

#include <boost/json/parse.hpp>

#include "base/text.h"

namespace cordon::activity {
namespace {

namespace json = boost::json;

constexpr auto text_members =
    std::to_array<std::pair<std::string_view, std::string Event::*>>({{"daemon", &Event::daemon},
                                                                      {"caller", &Event::caller},
                                                                      {"tool", &Event::tool},
                                                                      {"subject", &Event::subject},
                                                                      {"outcome", &Event::outcome},
                                                                      {"command_id", &Event::command_id},
                                                                      {"changed", &Event::changed}});

constexpr auto number_members = std::to_array<std::pair<std::string_view, std::optional<int64_t> Event::*>>(
    {{"exit_code", &Event::exit_code}, {"signal", &Event::signal}, {"duration_ms", &Event::duration_ms}});

std::optional<int64_t> number_in(const json::value& value) {
  return value.is_int64() ? std::optional(value.get_int64()) : std::nullopt;
}

json::array list_in(json::value& value) {
  return value.is_array() ? std::move(value.get_array()) : json::array();
}

}  // namespace

int64_t unix_milliseconds_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::milliseconds>(now).count();
}

json::object to_json(const Event& event) {
  json::object fields{{"version", log_version}, {"time_ms", event.time_ms}};
  for (const auto& [name, member] : text_members) {
    if (!(event.*member).empty()) fields[name] = to_valid_utf8(event.*member);
  }
  for (const auto& [name, member] : number_members) {
    if (event.*member) fields[name] = *(event.*member);
  }
  if (!event.reasons.empty()) fields["reasons"] = json::array(event.reasons.begin(), event.reasons.end());
  if (!event.history_ids.empty())
    fields["history_ids"] = json::array(event.history_ids.begin(), event.history_ids.end());
  return fields;
}

Result<std::optional<Event>> parse_event(std::string_view line) {
  json::error_code error;
  json::value parsed = json::parse(line, error);
  if (error || !parsed.is_object()) return std::nullopt;
  json::object& fields = parsed.get_object();
  const auto version = number_in(fields["version"]);
  if (version > log_version) {
    return fail(
        Code::invalid_argument,
        "A newer Cordon wrote the activity log in format {}, and this one knows format {}. Upgrade Cordon.",
        *version, log_version);
  }
  const auto time = number_in(fields["time_ms"]);
  if (!version || !time) return std::nullopt;

  Event event{.time_ms = *time};
  for (const auto& [name, member] : text_members) {
    if (const json::string* text = fields[name].if_string()) event.*member = *text;
  }
  for (const auto& [name, member] : number_members) event.*member = number_in(fields[name]);
  for (const json::value& reason : list_in(fields["reasons"])) {
    if (reason.is_string()) event.reasons.emplace_back(reason.get_string());
  }
  for (const json::value& id : list_in(fields["history_ids"])) {
    if (id.is_int64()) event.history_ids.push_back(id.get_int64());
  }
  return event;
}

}  // namespace cordon::activity
