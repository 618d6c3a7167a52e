#include "history/report.h"

#include <array>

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
  return line + "  sha256 " + file.sha256;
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

std::string file_label(const FileReport& file) {
  if (file.operation == Operation::move)
    return fmt::format("R {} -> {}", visible(file.old_path), visible(file.path));
  const char letter = file.operation == Operation::add      ? 'A'
                      : file.operation == Operation::update ? 'M'
                                                            : 'D';
  return fmt::format("{} {}", letter, visible(file.path));
}

std::string report_text(const Report& report) {
  std::string text;
  for (const FileReport& file : report.files) text += file_line(file) + "\n";
  std::string outcome =
      report.id.empty() ? "The patch changed" : fmt::format("Applied patch {} to", report.id);
  if (!report.undoes.empty())
    outcome = fmt::format("Undid patch {}, as patch {}, in", report.undoes, report.id);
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
