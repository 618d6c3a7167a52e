#include "tools/coding/file_results.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <optional>
#include <ranges>
#include <utility>

#include <fmt/format.h>

#include "base/io.h"
#include "base/memory.h"
#include "base/text.h"
#include "tools/declare/bound.h"
#include "workspace/files/chunk_reader.h"
#include "workspace/files/scan.h"

namespace cordon::tools {
namespace {

using files::ListItem;

constexpr auto entry_type_names = std::to_array<std::string_view>({"directory", "file", "symlink", "other"});

std::string_view entry_type_name(files::EntryType type) {
  return entry_type_names.at(static_cast<size_t>(type));
}

/// Escapes line breaks, so that one name cannot pass for two lines of a listing.
void append_shown_path(std::string& text, std::string_view path) {
  if (files::is_printable_ascii(path)) {
    text += path;
  } else {
    text += visible(path);
  }
}

std::optional<std::string_view> limit_name(const files::Excerpt& read) {
  if (!read.cut_by) return std::nullopt;
  return read.cut_by == files::Limit::lines ? "lines" : "bytes";
}

void file_fields(Fields<ListItem>& fields) {
  fields.add("path", [](const ListItem& item) { return item.entry.path(); })
      .add("type", [](const ListItem& item) { return entry_type_name(item.entry.type); })
      .add("size_bytes", &ListItem::size)
      .add("modified", [](const ListItem& item) { return Time{item.modified}; });
}

bool is_link(const ListItem& item) {
  return item.entry.type == files::EntryType::symlink;
}

void folder_entry_fields(Fields<ListItem>& fields) {
  fields.include(file_fields)
      .add("name", [](const ListItem& item) { return item.entry.name(); })
      .add("is_hidden", [](const ListItem& item) { return item.entry.is_hidden(); })
      .add("is_ignored", [](const ListItem& item) { return item.entry.ignored; })
      .when(is_link, [](Fields<ListItem>& link) { link.add("symlink_target", &ListItem::symlink_target); });
}

size_t name_bytes(const std::vector<ListItem>& items) {
  size_t bytes = 0;
  for (const ListItem& item : items) bytes += item.bytes();
  return bytes;
}

/// A line for each item: its path, and what `add_rest` appends to it.
template <class AddRest>
TextBlocks listing_text(const Listing& listing, std::string_view noun, AddRest add_rest) {
  std::string lines;
  lines.reserve(name_bytes(listing.items) + listing.items.size());
  prefault(lines.data(), lines.capacity());
  for (const ListItem& item : listing.items) {
    append_shown_path(lines, item.entry.key);
    add_rest(lines, item);
    lines += '\n';
  }
  if (listing.items.empty()) lines = fmt::format("No {} in {}.", noun, visible(listing.path));
  if (listing.truncated) lines += fmt::format("[Truncated after {} {}]", listing.items.size(), noun);
  return text_blocks(std::move(lines));
}

bool is_cut(const files::Snippet& snippet) {
  return snippet.cut_before || snippet.cut_after;
}

auto snippet_texts(const std::vector<files::Snippet>& snippets) {
  return snippets | std::views::transform(&files::Snippet::text);
}

void line_match_fields(Fields<files::LineMatch>& fields) {
  using files::LineMatch;
  fields.add("line", &LineMatch::line)
      .add("column", &LineMatch::column)
      .add("preview", [](const LineMatch& match) { return std::string_view(match.preview.text); })
      .add("before", [](const LineMatch& match) { return snippet_texts(match.before); })
      .add("after", [](const LineMatch& match) { return snippet_texts(match.after); })
      .add_if_set("preview_truncated", [](const LineMatch& match) {
        return is_cut(match.preview) || std::ranges::any_of(match.before, is_cut) ||
               std::ranges::any_of(match.after, is_cut);
      });
}

void match_fields(Fields<files::SearchItem>& fields) {
  fields.add("path", &files::SearchItem::path).include(&files::SearchItem::match, line_match_fields);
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

NextAction page_after(std::string_view key, NextAction again) {
  // Keys are bytes, and JSON carries only text.
  std::string cursor;
  for (const char c : key) {
    const bool plain = c > ' ' && c <= '~' && c != '%' && c != '"' && c != '\\';
    cursor += plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return std::move(again).with("cursor", boost::json::string(cursor));
}

/// This skips the rest of a line that was cut, so that a client that pages by it alone always gets further.
std::optional<uint64_t> ReadResult::next_start_line() const {
  if (!excerpt.cut_by || excerpt.end_line >= std::min(excerpt.total_lines, end_line)) return std::nullopt;
  return excerpt.end_line + 1;
}

std::string ReadResult::content() const {
  if (!has_line_numbers) return excerpt.content;
  std::string numbered;
  uint64_t line = start.line;
  for (std::string_view rest = excerpt.content; !rest.empty();) {
    const size_t length = std::min(rest.find('\n'), rest.size() - 1) + 1;
    fmt::format_to(std::back_inserter(numbered), "{}\t{}", line++, rest.substr(0, length));
    rest.remove_prefix(length);
  }
  return numbered;
}

void ReadResult::finish(NextAction again) {
  warnings.clear();
  if (excerpt.stray_line)
    warnings.push_back(files::stray_bytes_warning(path, *excerpt.stray_line, excerpt.encoding));
  if (start.line > std::max<uint64_t>(excerpt.total_lines, 1))
    warnings.push_back(
        fmt::format("start_line is past the end. The file has {} lines.", excerpt.total_lines));
  if (!excerpt.cut_by) return;

  next_action = std::move(again).with("start_line", excerpt.next.line);
  next_action->arguments.erase("line_offset");
  if (excerpt.next.offset == 0) return;
  next_action->arguments["line_offset"] = excerpt.next.offset;
  warnings.push_back(
      fmt::format("Line {} is longer than max_bytes. The next action goes on within it.", excerpt.next.line));
}

bool ReadResult::shrink(double share, NextAction again) {
  constexpr size_t longest_character = 4;
  if (excerpt.content.size() <= longest_character) return false;
  files::shorten(excerpt, start, std::max(share_of(excerpt.content.size(), share), longest_character));
  finish(std::move(again));
  return true;
}

void ReadResult::declare(Fields<ReadResult>& fields) {
  using R = const ReadResult&;
  fields.add("path", &ReadResult::path)
      .add("content", &ReadResult::content)
      .add("encoding", [](R read) { return read.excerpt.encoding.label(); })
      .add("start_line", [](R read) { return read.start.line; })
      .add("end_line", [](R read) { return read.excerpt.end_line; })
      .add("total_lines", [](R read) { return read.excerpt.total_lines; })
      .add("total_bytes", [](R read) { return read.excerpt.total_bytes; })
      .add("truncated", [](R read) { return read.excerpt.cut_by.has_value(); })
      .add("truncated_by", [](R read) { return limit_name(read.excerpt); })
      .add("next_start_line", &ReadResult::next_start_line)
      .add("sha256", [](R read) { return std::string_view(read.excerpt.sha256); })
      .add("line_ending", [](R read) { return read.excerpt.line_ending; });
}

TextBlocks ReadResult::to_text() const {
  std::string range = excerpt.content.empty() ? fmt::format("nothing to show; {} lines", excerpt.total_lines)
                                              : fmt::format("lines {}-{} of {}", start.line, excerpt.end_line,
                                                            excerpt.total_lines);
  if (start.offset > 0) range += fmt::format(", from byte {} of the first", start.offset);
  if (const auto limit = limit_name(excerpt)) range += fmt::format(", cut by max_{}", *limit);
  return text_blocks(content(), fmt::format("[{}: {}; {} bytes, {}, line ending {}, sha256 {}]",
                                            visible(path), range, excerpt.total_bytes,
                                            excerpt.encoding.label(), excerpt.line_ending, excerpt.sha256));
}

Listing::Listing(std::string folder, std::vector<ListItem> page, bool has_more)
    : path(std::move(folder)), items(std::move(page)), truncated(has_more) {
  constexpr size_t usual_fields_bytes = 84;
  size_hint = name_bytes(items) + items.size() * usual_fields_bytes + kib;
}

bool Listing::shrink(double share, NextAction again) {
  if (!keep_share(items, share)) return false;
  truncated = true;
  next_action = page_after(items.back().key(), std::move(again));
  return true;
}

void FolderListing::declare(Fields<FolderListing>& fields) {
  fields.add("path", &Listing::path)
      .add("entries", &Listing::items, folder_entry_fields)
      .add("truncated", &Listing::truncated);
}

TextBlocks FolderListing::to_text() const {
  TimeFormatter time_text;
  return listing_text(*this, "entries", [&](std::string& line, const ListItem& item) {
    if (is_link(item)) line += " -> " + visible(item.symlink_target());
    if (item.entry.type == files::EntryType::file) line += fmt::format("\t{} bytes", item.size);
    if (item.entry.type == files::EntryType::other) line += "\t(FIFO, socket or device)";
    line.append("\t").append(time_text(item.modified)).append(item.entry.ignored ? "\t(ignored)" : "");
  });
}

void FileListing::declare(Fields<FileListing>& fields) {
  fields.add("path", &Listing::path)
      .add("files", &Listing::items, file_fields)
      .add("truncated", &Listing::truncated);
}

TextBlocks FileListing::to_text() const {
  TimeFormatter time_text;
  return listing_text(*this, "files", [&](std::string& line, const ListItem& item) {
    if (shows_times) line.append("\t").append(time_text(item.modified));
  });
}

bool SearchResult::shrink(double share, NextAction again) {
  if (!keep_share(matches, share)) return false;
  truncated = true;
  next_action = page_after(matches.back().key(), std::move(again));
  return true;
}

void SearchResult::declare(Fields<SearchResult>& fields) {
  using R = const SearchResult&;
  fields.add("query", &SearchResult::query)
      .add("matches", &SearchResult::matches, match_fields)
      // A search stops at the first match that does not fit on its page.
      .add("total_matches", [](R found) { return found.matches.size() + (found.truncated ? 1 : 0); })
      .add("total_matches_exact", [](R found) { return !found.truncated && found.is_first_page; })
      .add("truncated", &SearchResult::truncated);
}

TextBlocks SearchResult::to_text() const {
  std::string text = matches.empty() ? "No matches." : match_lines(matches, has_context);
  if (truncated) text += fmt::format("[Truncated after {} matches]", matches.size());
  return text_blocks(std::move(text));
}

}  // namespace cordon::tools
