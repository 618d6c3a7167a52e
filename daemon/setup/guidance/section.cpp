#include "setup/guidance/section.h"

#include <algorithm>

#include "base/text.h"
#include "setup/edit/config_text.h"

namespace cordon::setup {
namespace {

constexpr std::string_view begin_marker = "<!-- cordon:begin -->";
constexpr std::string_view end_marker = "<!-- cordon:end -->";

/// Offsets of the starts of lines.
struct Markers {
  size_t begin = 0;
  size_t body = 0;
  size_t end = 0;
  size_t after = 0;
};

struct MarkerScan {
  std::optional<Markers> markers;
  /// The line of a code fence that nothing closes, or 0.
  size_t open_fence = 0;
};

/// The backticks or tildes of a code fence, or nothing.
std::string_view fence_of(std::string_view line) {
  if (!line.starts_with("```") && !line.starts_with("~~~")) return "";
  const std::string_view fence = line.substr(0, line.find_first_not_of(line[0]));
  return line[0] == '`' && line.substr(fence.size()).contains('`') ? "" : fence;
}

Result<MarkerScan> scan_markers(std::string_view text) {
  MarkerScan found;
  Markers markers;
  std::string_view fence;
  size_t number = 0;
  size_t open_section = 0;
  for (const std::string_view whole : split(text, '\n')) {
    const std::string_view line = trim(whole);
    const auto start = static_cast<size_t>(whole.begin() - text.begin());
    const size_t next = std::min(start + whole.size() + 1, text.size());
    const auto broken = [&, at = ++number](std::string_view what) {
      return fail(Code::patch_conflict, "line {}: {}", at, what);
    };
    if (found.open_fence != 0) {
      if (line == fence_of(line) && line.starts_with(fence)) found.open_fence = 0;
    } else if (line == begin_marker) {
      if (open_section != 0 || found.markers) return broken("this is a second cordon:begin marker");
      open_section = number;
      markers = {.begin = start, .body = next};
    } else if (line == end_marker) {
      if (std::exchange(open_section, 0) == 0)
        return broken("this cordon:end marker has no cordon:begin above it");
      found.markers = Markers{markers.begin, markers.body, start, next};
    } else if (line.starts_with(marker_start) || line.ends_with(begin_marker) || line.ends_with(end_marker)) {
      return broken(fmt::format("a marker is {} or {}, alone on its line", begin_marker, end_marker));
    } else if (open_section == 0) {
      fence = fence_of(line);
      if (!fence.empty()) found.open_fence = number;
    }
  }
  if (open_section == 0) return found;
  return fail(Code::patch_conflict, "line {}: this cordon:begin marker has no cordon:end below it",
              open_section);
}

}  // namespace

Result<std::optional<std::string>> read_section(std::string_view text) {
  const std::optional<Markers> markers = TRY(scan_markers(text)).markers;
  if (!markers) return std::nullopt;
  std::string body(text.substr(markers->body, markers->end - markers->body));
  std::erase(body, '\r');
  return body;
}

std::optional<size_t> section_end(std::string_view text) {
  const std::optional<Markers> markers = scan_markers(text).value_or(MarkerScan()).markers;
  return markers ? std::optional(markers->end) : std::nullopt;
}

Result<std::string> with_section(std::string_view text, std::string_view body) {
  const auto [markers, open_fence] = TRY(scan_markers(text));
  const std::string_view line_end = line_end_of(text);
  std::string lines;
  for (const char c : body) lines += c == '\n' ? line_end : std::string_view(&c, 1);
  if (markers) return std::string(text).replace(markers->body, markers->end - markers->body, lines);
  if (open_fence != 0)
    return fail(Code::patch_conflict, "line {}: nothing closes this code block", open_fence);
  return fmt::format("{0}{1}{2}{3}{4}{5}{3}", text, gap_after(text), begin_marker, line_end, lines,
                     end_marker);
}

Result<std::string> without_section(std::string_view text) {
  const std::optional<Markers> markers = TRY(scan_markers(text)).markers;
  if (!markers) return std::string(text);
  std::string_view before = text.substr(0, markers->begin);
  const std::string_view after = text.substr(markers->after);
  const std::string_view line_end = line_end_of(text);
  // Text that follows at once must not join the paragraph above.
  if (before.ends_with(fmt::format("\n{}", line_end)) && (after.empty() || after.starts_with(line_end)))
    before.remove_suffix(line_end.size());
  return std::string(before).append(after);
}

}  // namespace cordon::setup
