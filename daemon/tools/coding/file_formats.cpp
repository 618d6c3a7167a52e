#include "tools/coding/file_formats.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <utility>

#include <fmt/compile.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/json_writer.h"
#include "workspace/files/scan.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

constexpr auto entry_type_names = std::to_array<std::string_view>({"directory", "file", "symlink", "other"});

std::string_view entry_type_name(files::EntryType type) {
  return entry_type_names.at(static_cast<size_t>(type));
}

/// A name cannot pass for two lines of a listing.
void append_shown_path(std::string& text, std::string_view path) {
  if (files::is_printable_ascii(path)) {
    text += path;
  } else {
    text += visible(path);
  }
}

std::string with_line_numbers(std::string_view content, uint64_t line) {
  std::string numbered;
  while (!content.empty()) {
    const size_t length = std::min(content.find('\n'), content.size() - 1) + 1;
    fmt::format_to(std::back_inserter(numbered), "{}\t{}", line++, content.substr(0, length));
    content.remove_prefix(length);
  }
  return numbered;
}

std::string describe_excerpt(const files::ReadRequest& request, const files::Excerpt& read) {
  std::string range = read.content.empty() ? fmt::format("nothing to show; {} lines", read.total_lines)
                                           : fmt::format("lines {}-{} of {}", request.start.line,
                                                         read.end_line, read.total_lines);
  if (request.start.offset > 0) range += fmt::format(", from byte {} of the first", request.start.offset);
  if (read.cut_by) range += read.cut_by == files::Limit::lines ? ", cut by max_lines" : ", cut by max_bytes";
  return fmt::format("[{}: {}; {} bytes, {}, line ending {}, sha256 {}]", visible(request.path.str()), range,
                     read.total_bytes, encoding_name(read.encoding), read.line_ending, read.sha256);
}

/// The items of a listing, as JSON and as lines.
class Listing {
 public:
  explicit Listing(const files::Page<files::ListItem>& page) : page_(page) {
    size_t names = 0;
    for (const files::ListItem& item : page.items) names += item.bytes();
    constexpr size_t usual_fields_size = 84;
    json_.reserve(names + page.items.size() * usual_fields_size);
    lines.reserve(names + page.items.size());
    prefault(json_.data(), json_.capacity());
    prefault(lines.data(), lines.capacity());
    json_.push_back('[');
  }

  /// Starts an item with the fields that every listing has.
  void start_item(const files::ListItem& item) {
    json_.append(std::string_view(R"(},{"path":)").substr(json_.size() == 1 ? 2 : 0));
    protocol::append_json_string(json_, item.entry.path());
    // Twice what the longest type, size and time take.
    std::array<char, 192> fields;
    char* end = fmt::format_to(fields.data(), FMT_COMPILE(R"(,"type":"{}","size_bytes":{},"modified":"{}")"),
                               entry_type_name(item.entry.type), item.size, time_of(item));
    json_.append(std::string_view(fields.data(), end));
  }

  void add_text(std::string_view name, std::string_view text) {
    protocol::append_json_string(json_.append(",\"").append(name).append("\":"), text);
  }

  void add_flag(std::string_view name, bool flag) {
    json_.append(",\"").append(name).append(flag ? "\":true" : "\":false");
  }

  /// Neighbours were often written in the same second.
  std::string_view time_of(const files::ListItem& item) {
    if (std::exchange(second_, item.modified) != item.modified) time_ = format_time(item.modified);
    return time_;
  }

  Success finish(const files::ListRequest& request, std::string_view what) {
    json_.append(page_.items.empty() ? "]" : "}]");
    if (page_.items.empty()) lines = fmt::format("No {} in {}.", what, visible(request.path.str()));
    if (page_.next) lines += fmt::format("[Truncated after {} {}]", page_.items.size(), what);
    Success result;
    result.fields["path"] = request.path.str();
    result.fields[what] = protocol::prewritten(std::move(json_));
    result.fields["truncated"] = page_.next.has_value();
    result.text.push_back(std::move(lines));
    return result;
  }

  /// One for each item.
  std::string lines;

 private:
  const files::Page<files::ListItem>& page_;
  json::string json_;
  std::optional<int64_t> second_;
  std::string time_;
};

bool is_cut(const files::Snippet& snippet) {
  return snippet.cut_before || snippet.cut_after;
}

json::array snippet_texts(const std::vector<files::Snippet>& snippets) {
  json::array texts;
  for (const files::Snippet& snippet : snippets) texts.emplace_back(snippet.text);
  return texts;
}

json::object match_fields(const files::SearchItem& item) {
  const files::LineMatch& match = item.match;
  json::object fields(7);
  fields.emplace("path", item.path);
  fields.emplace("line", static_cast<int64_t>(match.line));
  fields.emplace("column", static_cast<int64_t>(match.column));
  fields.emplace("preview", match.preview.text);
  fields.emplace("before", snippet_texts(match.before));
  fields.emplace("after", snippet_texts(match.after));
  if (is_cut(match.preview) || std::ranges::any_of(match.before, is_cut) ||
      std::ranges::any_of(match.after, is_cut)) {
    fields.emplace("preview_truncated", true);
  }
  return fields;
}

/// Prints as grep does: "path:line:column:text" for a match and "path-line-text" for context, each line once.
std::string match_lines(const std::vector<files::SearchItem>& items, bool with_context) {
  std::string text;
  uint64_t printed = 0;
  for (size_t i = 0; i < items.size(); ++i) {
    const files::LineMatch& match = items[i].match;
    const bool same_file = i > 0 && items[i - 1].path == items[i].path;
    const bool more_in_file = i + 1 < items.size() && items[i + 1].path == items[i].path;
    uint64_t line = match.line - match.before.size();
    if (with_context && i > 0 && (!same_file || line > printed + 1)) text += "--\n";
    if (!same_file) printed = 0;

    const auto print = [&](const files::Snippet& snippet) {
      const uint64_t number = line++;
      if (number <= printed || (more_in_file && number >= items[i + 1].match.line)) return;
      printed = number;
      append_shown_path(text, items[i].path);
      text +=
          number == match.line ? fmt::format(":{}:{}:", number, match.column) : fmt::format("-{}-", number);
      text.append(snippet.cut_before ? "[...]" : "")
          .append(snippet.text)
          .append(snippet.cut_after ? "[...]\n" : "\n");
    };
    std::ranges::for_each(match.before, print);
    print(match.preview);
    std::ranges::for_each(match.after, print);
  }
  return text;
}

}  // namespace

Success format_excerpt(const files::ReadRequest& request, const files::Excerpt& read, bool line_numbers) {
  std::string content = line_numbers ? with_line_numbers(read.content, request.start.line) : read.content;
  Success result;
  result.fields = {{"path", request.path.str()},
                   {"content", content},
                   {"encoding", encoding_name(read.encoding)},
                   {"start_line", request.start.line},
                   {"end_line", read.end_line},
                   {"total_lines", read.total_lines},
                   {"total_bytes", read.total_bytes},
                   {"truncated", read.cut_by.has_value()},
                   {"truncated_by", nullptr},
                   {"next_start_line", nullptr},
                   {"sha256", read.sha256},
                   {"line_ending", read.line_ending}};
  if (read.cut_by) result.fields["truncated_by"] = read.cut_by == files::Limit::lines ? "lines" : "bytes";
  // Past a line that was cut too, so that a client that pages by this field alone never goes round in a
  // circle.
  if (read.cut_by && read.end_line < std::min(read.total_lines, request.end_line)) {
    result.fields["next_start_line"] = read.end_line + 1;
  }
  result.text.push_back(std::move(content));
  result.text.push_back(describe_excerpt(request, read));
  return result;
}

Success format_folder(const files::ListRequest& request, const files::Page<files::ListItem>& page) {
  Listing listing(page);
  std::string& lines = listing.lines;
  for (const files::ListItem& item : page.items) {
    const files::Entry& entry = item.entry;
    const bool is_link = entry.type == files::EntryType::symlink;
    listing.start_item(item);
    listing.add_text("name", entry.name());
    listing.add_flag("is_hidden", entry.is_hidden());
    listing.add_flag("is_ignored", entry.ignored);
    if (is_link) listing.add_text("symlink_target", item.symlink_target());

    append_shown_path(lines, entry.key);
    if (is_link) lines += " -> " + visible(item.symlink_target());
    if (entry.type == files::EntryType::file) lines += fmt::format("\t{} bytes", item.size);
    if (entry.type == files::EntryType::other) lines += "\t(FIFO, socket or device)";
    lines += fmt::format("\t{}{}\n", listing.time_of(item), entry.ignored ? "\t(ignored)" : "");
  }
  return listing.finish(request, "entries");
}

Success format_files(const files::ListRequest& request, const files::Page<files::ListItem>& page) {
  Listing listing(page);
  for (const files::ListItem& item : page.items) {
    listing.start_item(item);
    append_shown_path(listing.lines, item.entry.key);
    if (request.order == files::Order::newest_first) listing.lines.append("\t").append(listing.time_of(item));
    listing.lines += '\n';
  }
  return listing.finish(request, "files");
}

Success format_matches(const files::SearchRequest& request, const files::Page<files::SearchItem>& page) {
  json::array matches;
  matches.reserve(page.items.size());
  for (const files::SearchItem& item : page.items) matches.push_back(match_fields(item));
  const bool truncated = page.next.has_value();
  Success result;
  result.fields["query"] = request.query.text;
  result.fields["matches"] = std::move(matches);
  // A search stops at the first match that does not fit.
  result.fields["total_matches"] = page.items.size() + (truncated ? 1 : 0);
  result.fields["total_matches_exact"] = !truncated && request.page.after.empty();
  result.fields["truncated"] = truncated;

  std::string text = page.items.empty() ? "No matches." : match_lines(page.items, request.context_lines > 0);
  if (truncated) text += fmt::format("[Truncated after {} matches]", page.items.size());
  result.text.push_back(std::move(text));
  return result;
}

}  // namespace cordon::tools
