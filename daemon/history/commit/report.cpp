#include "history/commit/report.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/text.h"

namespace cordon::history {
namespace {

std::string range_text(const Range& range) {
  if (range.added == 0) return fmt::format("{} removed after {}", range.removed, range.new_start);
  if (range.added == 1) return std::to_string(range.new_end());
  return fmt::format("{}-{}", range.new_start + 1, range.new_end());
}

std::string file_line(const FileReport& file) {
  std::string line = file_label(file);
  if (file.operation == Operation::remove) return line;
  std::vector<std::string> ranges;
  ranges.reserve(file.ranges.size());
  for (const Range& range : file.ranges) ranges.push_back(range_text(range));
  if (!ranges.empty()) line += "  lines " + join(ranges, ", ");
  return file.sha256.empty() ? line : line + "  sha256 " + file.sha256;
}

}  // namespace

std::string_view operation_name(Operation operation) {
  constexpr auto names = std::to_array<std::string_view>({"add", "update", "delete", "move"});
  return names.at(static_cast<size_t>(operation));
}

size_t Report::additions() const {
  size_t sum = 0;
  for (const FileReport& file : files) sum += file.additions;
  return sum;
}

size_t Report::removals() const {
  size_t sum = 0;
  for (const FileReport& file : files) sum += file.removals;
  return sum;
}

void record_ranges(std::vector<Range> ranges, FileReport& report) {
  constexpr size_t most_ranges = 100;
  for (const Range& range : ranges) {
    report.additions += range.added;
    report.removals += range.removed;
  }
  if (ranges.size() > most_ranges) {
    Range& last = ranges[most_ranges - 1];
    last.removed = ranges.back().old_end() - last.old_start;
    last.added = ranges.back().new_end() - last.new_start;
    ranges.resize(most_ranges);
  }
  report.ranges = std::move(ranges);
}

std::string file_label(const FileReport& file) {
  if (file.operation == Operation::move)
    return fmt::format("R {} -> {}", visible(file.old_path), visible(file.path));
  return fmt::format("{} {}", operation_letter(file.operation), visible(file.path));
}

std::string name_entries(std::string_view ids) {
  const std::vector<std::string_view> each = split(ids, ',');
  if (each.size() > 5) return fmt::format("{} entries from {} to {}", each.size(), each.front(), each.back());
  return fmt::format("{} {}", each.size() == 1 ? "entry" : "entries", replaced(ids, ",", ", "));
}

std::string report_text(const Report& report) {
  std::string text;
  // An undo can bring back a whole tree.
  const size_t shown =
      report.undoes.empty() ? report.files.size() : std::min<size_t>(report.files.size(), 100);
  for (const FileReport& file : std::span(report.files).first(shown))
    text += (report.undoes.empty() ? file_line(file) : file_label(file)) + "\n";
  if (shown < report.files.size()) text += fmt::format("and {} more\n", report.files.size() - shown);
  std::string outcome =
      report.id.empty() ? "The patch changed" : fmt::format("Applied patch {} to", report.id);
  if (!report.undoes.empty())
    outcome = fmt::format("Undid {}, as entry {}, in", name_entries(report.undoes), report.id);
  if (report.dry_run) outcome = "Dry run, nothing written: this would change";
  return text + fmt::format("{} {} file{} (+{} -{})", outcome, report.files.size(),
                            report.files.size() == 1 ? "" : "s", report.additions(), report.removals());
}

std::string printable_line(std::string_view line) {
  std::vector<std::string> parts;
  for (const std::string_view part : split(line, '\t')) parts.push_back(visible(part));
  return join(parts, "\t");
}

}  // namespace cordon::history
