#include "cli/selection.h"

#include <array>
#include <ctime>

#include "base/clock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::cli {
namespace {

constexpr int64_t day_seconds = int64_t{24} * 60 * 60;

std::optional<int64_t> parse_age(std::string_view text) {
  constexpr auto units = std::to_array<std::pair<std::string_view, int64_t>>({{"seconds", 1},
                                                                              {"minutes", 60},
                                                                              {"mins", 60},
                                                                              {"hours", 3600},
                                                                              {"days", day_seconds},
                                                                              {"weeks", 7 * day_seconds}});
  if (text.ends_with(" ago")) text.remove_suffix(4);
  const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto count = parse_integer<int32_t>(text.substr(0, digits));
  const std::string_view unit = trim(text.substr(digits));
  for (const auto& [name, seconds] : units) {
    if (count && !unit.empty() && name.starts_with(unit)) return *count * seconds;
  }
  return std::nullopt;
}

}  // namespace

std::optional<int64_t> parse_moment(std::string_view text, int64_t now) {
  if (const auto age = parse_age(text)) return now - *age;
  const std::string given = replaced(text, "T", " ");
  for (const std::string_view format : {"%F %T%z", "%F %T", "%F %R", "%F", "%T", "%R"}) {
    std::tm parts{};
    ::localtime_r(&now, &parts);
    parts.tm_hour = parts.tm_min = parts.tm_sec = 0;
    parts.tm_isdst = -1;
    const char* end = ::strptime(given.c_str(), std::string(format).c_str(), &parts);
    if (end == nullptr || *end != '\0') continue;
    if (const int64_t offset = parts.tm_gmtoff; format.ends_with("%z")) return ::timegm(&parts) - offset;
    const int64_t moment = std::mktime(&parts);
    // A time of day that is still to come was yesterday.
    return moment > now && !format.starts_with("%F") ? moment - day_seconds : moment;
  }
  return std::nullopt;
}

void add_selection_options(CLI::App& app, SelectionWords& typed, bool has_since) {
  app.add_option("ID", typed.words, "An entry, as `cordon history` shows it. Paths may follow, after --")
      ->type_name("");
  if (has_since) {
    app.add_option("--since", typed.since,
                   "That entry and all later ones, or all from a time on: 10m, 2h, 14:30, 2026-01-31")
        ->type_name("ID|TIME");
  }
}

Result<Selected> read_selection(const SelectionWords& typed, const std::vector<std::string>& after_dashes,
                                const workspace::Workspace& workspace) {
  Selected selected;
  const std::string here = real_path(".").value_or("");
  const auto add_path = [&](const std::string& word) -> Result<> {
    const std::string whole =
        word.starts_with('/') ? word
                              : join_path(is_within(here, workspace.path()) ? here : workspace.path(), word);
    selected.paths.push_back(TRY(workspace.parse_path(normalize_path(whole))).str());
    return {};
  };
  for (const std::string& word : typed.words) {
    const auto id = selected.paths.empty() ? parse_integer<int64_t>(word) : std::nullopt;
    if (id) selected.entries.ids.push_back(*id);
    if (!id) TRY(add_path(word));
  }
  for (const std::string& word : after_dashes) TRY(add_path(word));
  if (typed.since.empty()) return selected;

  if (!selected.entries.ids.empty()) return fail(Code::invalid_argument, "Give an id or --since, not both.");
  selected.entries.since_id = parse_integer<int64_t>(typed.since);
  if (!selected.entries.since_id) selected.entries.since_time = parse_moment(typed.since, unix_seconds_now());
  if (selected.entries.since_id || selected.entries.since_time) return selected;
  return fail(Code::invalid_argument,
              "--since takes an id, or a time such as 10m, 2h, 14:30 or 2026-01-31, not \"{}\".",
              excerpt(typed.since));
}

}  // namespace cordon::cli
