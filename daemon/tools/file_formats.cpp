#include "tools/file_formats.h"

#include <algorithm>
#include <array>
#include <iterator>

#include <boost/json/monotonic_resource.hpp>

#include "base/clock.h"
#include "base/text.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

constexpr auto entry_type_names = std::to_array<std::string_view>({"directory", "file", "symlink", "other"});

std::string_view entry_type_name(files::EntryType type) {
  return entry_type_names.at(static_cast<size_t>(type));
}

/// A name cannot pass for two lines of a listing.
void append_shown_path(std::string& text, std::string_view path) {
  if (std::ranges::all_of(path, [](char c) { return c >= ' ' && c <= '~'; })) {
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
                     read.total_bytes, files::encoding_name(read.encoding), read.line_ending, read.sha256);
}

/// A listing is many small values that end together, so they share one arena, which the result keeps.
json::array make_listing(size_t items) {
  json::array listing(json::make_shared_resource<json::monotonic_resource>());
  listing.reserve(items);
  return listing;
}

json::object listed_fields(const files::ListItem& item, size_t field_count, const json::array& listing) {
  json::object fields(field_count, listing.storage());
  fields.emplace("path", item.entry.path());
  fields.emplace("type", entry_type_name(item.entry.type));
  fields.emplace("size_bytes", item.size);
  fields.emplace("modified", format_time(item.modified));
  return fields;
}

/// Completes a listing's result. `lines` has one for each of the `items`.
Success listing_result(const files::ListRequest& request, std::string_view what, json::array items,
                       std::string lines, bool truncated) {
  if (items.empty()) lines = fmt::format("No {} in {}.", what, visible(request.path.str()));
  if (truncated) lines += fmt::format("[Truncated after {} {}]", items.size(), what);
  Success result{.fields = json::object(items.storage())};
  result.fields["path"] = request.path.str();
  result.fields[what] = std::move(items);
  result.fields["truncated"] = truncated;
  result.text.push_back(std::move(lines));
  return result;
}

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
                   {"encoding", files::encoding_name(read.encoding)},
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
  json::array entries = make_listing(page.items.size());
  std::string lines;
  for (const files::ListItem& item : page.items) {
    const files::Entry& entry = item.entry;
    const bool is_link = entry.type == files::EntryType::symlink;
    json::object fields = listed_fields(item, 8, entries);
    fields.emplace("name", entry.name());
    fields.emplace("is_hidden", entry.is_hidden());
    fields.emplace("is_ignored", entry.ignored);
    if (is_link) fields.emplace("symlink_target", item.symlink_target);
    entries.push_back(std::move(fields));

    append_shown_path(lines, entry.key);
    if (is_link) lines += " -> " + visible(item.symlink_target);
    if (entry.type == files::EntryType::file) lines += fmt::format("\t{} bytes", item.size);
    if (entry.type == files::EntryType::other) lines += "\t(FIFO, socket or device)";
    lines += fmt::format("\t{}{}\n", format_time(item.modified), entry.ignored ? "\t(ignored)" : "");
  }
  return listing_result(request, "entries", std::move(entries), std::move(lines), page.next.has_value());
}

Success format_files(const files::ListRequest& request, const files::Page<files::ListItem>& page) {
  json::array listed = make_listing(page.items.size());
  std::string lines;
  for (const files::ListItem& item : page.items) {
    listed.push_back(listed_fields(item, 4, listed));
    append_shown_path(lines, item.entry.key);
    if (request.order == files::Order::newest_first) lines += '\t' + format_time(item.modified);
    lines += '\n';
  }
  return listing_result(request, "files", std::move(listed), std::move(lines), page.next.has_value());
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
