// read_file, list_dir, list_files and search_text: their arguments, and the calls of the file engines.

#include <algorithm>
#include <iterator>

#include "base/text.h"
#include "tools/coding/catalog.h"
#include "tools/coding/file_results.h"
#include "tools/coding/refusal.h"
#include "tools/declare/bound.h"
#include "workspace/trigrams/index.h"

namespace cordon::tools {
namespace {

constexpr int64_t max_page_items = 100'000;

/// A cursor is the sort key of the last item on a page.
Result<files::PageRequest> page_request(std::string_view cursor, int64_t limit) {
  files::PageRequest page{.limit = static_cast<size_t>(limit)};
  page.after = percent_decode(cursor);
  // Every "%" in a cursor starts an escape, and decoding shortens each by two characters.
  if (page.after.size() + 2 * std::ranges::count(cursor, '%') != cursor.size())
    return fail(Code::invalid_argument,
                "`cursor` is not one from a next_action. Leave it out to start again.");
  return page;
}

std::string_view path_of_item(const files::ListItem& item) {
  return item.entry.key;
}

std::string_view path_of_item(const files::SearchItem& item) {
  return item.path;
}

/// Adds the warnings of the page that `items` came from, and the call that gives the next page.
template <class Item>
void add_paging(ToolResult& result, const std::vector<Item>& items, files::Page<Item>& page,
                const Call& call) {
  result.warnings = std::move(page.warnings);
  const auto odd = std::ranges::find_if(items, [](const Item& item) { return !is_utf8(path_of_item(item)); });
  if (odd != items.end()) {
    result.warnings.push_back(fmt::format("The name {} is not UTF-8, so only a command can reach it.",
                                          excerpt(path_of_item(*odd))));
  }
  if (page.next) result.next_action = page_after(*page.next, call.again());
}

files::Globs gather_globs(const std::string& glob, const StringList& include, const StringList& exclude) {
  files::Globs globs{include, exclude};
  globs.include.push_back(glob);
  return globs;
}

files::Order order_named(std::string_view sort) {
  if (sort == "type") return files::Order::folders_first;
  return sort == "modified" ? files::Order::newest_first : files::Order::path;
}

struct ReadFileArgs {
  std::string path;
  int64_t start_line = 1;
  std::optional<int64_t> end_line;
  int64_t max_lines = 2000;
  int64_t max_bytes = default_page_bytes;
  std::string encoding;
  bool line_numbers = false;
  std::optional<int64_t> line_offset;
};

Result<files::ReadRequest> read_request(const ReadFileArgs& args, const Call& call) {
  workspace::Path path = TRY(call.engines.workspace.parse_path(args.path));
  files::ReadRequest request{.path = std::move(path)};
  request.start.line = args.start_line;
  request.start.offset = args.line_offset.value_or(0);
  request.max_lines = args.max_lines;
  // Whoever asks for more lines than usual wants them, however long they are.
  const bool wants_more_lines =
      args.max_lines > ReadFileArgs().max_lines && !call.arguments.contains("max_bytes");
  request.max_bytes = wants_more_lines ? mib : args.max_bytes;
  if (args.end_line) request.end_line = *args.end_line;
  if (request.end_line < request.start.line) {
    return fail(Code::invalid_argument, "`end_line` ({}) is before `start_line` ({}).", request.end_line,
                args.start_line);
  }
  request.encoding = TRY(find_encoding(args.encoding));
  return request;
}

Outcome<ReadResult> run_read_file(const ReadFileArgs& args, const Call& call) {
  files::ReadRequest request = TRY(read_request(args, call));
  tree::Classes classes = TRY(call.engines.classes.for_reading());
  SecretCheck secrets(call, std::move(classes));
  request.read_check = secrets.for_named_file();
  ReadResult result{.path = request.path.str(),
                    .start = request.start,
                    .end_line = request.end_line,
                    .has_line_numbers = args.line_numbers};
  result.excerpt = TRY(secrets.explain(files::read_excerpt(call.engines.workspace, request, call.cancelled)));
  result.finish(call.again());
  return result;
}

struct ListDirArgs {
  std::string path = ".";
  std::optional<bool> recursive;
  std::optional<int64_t> max_depth;
  int64_t max_entries = 200;
  bool include_hidden = true;
  bool include_ignored = false;
  std::string sort = "name";
  std::string cursor;
};

Outcome<FolderListing> run_list_dir(const ListDirArgs& args, const Call& call) {
  workspace::Path path = TRY(call.engines.workspace.parse_path(args.path));
  files::ListRequest request{.path = std::move(path),
                             .include_hidden = args.include_hidden,
                             .include_ignored = args.include_ignored,
                             .order = order_named(args.sort)};
  if (args.max_depth) request.max_depth = *args.max_depth;
  if (!args.recursive.value_or(args.max_depth.has_value())) request.max_depth = 1;
  request.page = TRY(page_request(args.cursor, args.max_entries));
  auto page = TRY(files::list(call.engines.workspace, request, call.cancelled));
  FolderListing result(request.path.str(), std::move(page.items), page.next.has_value());
  add_paging(result, result.items, page, call);
  return result;
}

struct ListFilesArgs {
  std::string path = ".";
  StringList patterns;
  std::string glob;
  StringList exclude_patterns;
  bool include_hidden = true;
  bool include_ignored = false;
  int64_t max_results = 300;
  std::string sort = "path";
  std::string cursor;
};

Outcome<FileListing> run_list_files(const ListFilesArgs& args, const Call& call) {
  workspace::Path path = TRY(call.engines.workspace.parse_path(args.path));
  files::ListRequest request{.path = std::move(path),
                             .files_only = true,
                             .include_hidden = args.include_hidden,
                             .include_ignored = args.include_ignored,
                             .globs = gather_globs(args.glob, args.patterns, args.exclude_patterns),
                             .order = order_named(args.sort)};
  request.page = TRY(page_request(args.cursor, args.max_results));
  auto page = TRY(files::list(call.engines.workspace, request, call.cancelled));
  FileListing result(request.path.str(), std::move(page.items), page.next.has_value());
  result.shows_times = request.order == files::Order::newest_first;
  add_paging(result, result.items, page, call);
  return result;
}

struct SearchTextArgs {
  std::string query;
  std::string path = ".";
  bool regex = false;
  bool case_sensitive = false;
  std::string glob;
  StringList include_globs;
  StringList exclude_globs;
  int64_t context_lines = 0;
  int64_t max_results = 200;
  int64_t max_preview_bytes = 512;
  std::string encoding;
  bool include_ignored = false;
  std::string cursor;
};

Outcome<SearchResult> run_search_text(const SearchTextArgs& args, const Call& call) {
  workspace::Path path = TRY(call.engines.workspace.parse_path(args.path));
  files::SearchRequest request{.path = std::move(path),
                               .query = {args.query, args.regex, args.case_sensitive},
                               .globs = gather_globs(args.glob, args.include_globs, args.exclude_globs),
                               .include_ignored = args.include_ignored,
                               .context_lines = static_cast<size_t>(args.context_lines),
                               .preview_bytes = static_cast<size_t>(args.max_preview_bytes)};
  request.page = TRY(page_request(args.cursor, args.max_results));
  request.encoding = TRY(find_encoding(args.encoding));
  tree::Classes classes = TRY(call.engines.classes.for_reading());
  if (trigrams::Index* index = call.engines.search_index) {
    request.shortcuts = [index, &request,
                         unjudged = classes.possible_secrets()](const files::Matcher& matcher) {
      return index->shortcuts(request, matcher, unjudged);
    };
  }
  SecretCheck secrets(call, std::move(classes));
  request.check_named_file = secrets.for_named_file();
  request.check_other_files = secrets.for_other_files();
  auto page = TRY(secrets.explain(files::search(call.engines.workspace, request, call.cancelled)));
  if (page.items.empty() && args.regex && args.query.contains("\\n")) {
    page.warnings.emplace_back("A match lies within one line, so \\n never matches.");
  }
  if (page.items.empty() && !args.regex &&
      (args.query.find_first_of("|\\^$") != std::string::npos || args.query.contains(".*"))) {
    page.warnings.emplace_back("The query was taken as plain text. Set regex if it is a pattern.");
  }
  if (page.items.empty() && args.regex && args.query.contains("\\|"))
    page.warnings.emplace_back("In this regex syntax \\| is a plain bar. Alternatives are written a|b.");
  if (page.items.empty() && args.regex && args.query.find_first_of("([") != std::string::npos)
    page.warnings.emplace_back("The query was taken as a regex. Set regex to false if it is plain text.");

  SearchResult result{.query = args.query,
                      .matches = std::move(page.items),
                      .truncated = page.next.has_value(),
                      .is_first_page = request.page.after.empty(),
                      .has_context = args.context_lines > 0};
  add_paging(result, result.matches, page, call);
  return result;
}

Tool declare_read_file() {
  using Args = ReadFileArgs;
  return Declaration<Args>(
             {.name = "read_file",
              .title = "Read a file",
              .description = "Read a text file verbatim, or a range of its lines, with its sha256. Paths are "
                             "relative to the workspace. If truncated, run next_action.",
              .annotations = reads_only})
      .arg("path", &Args::path, "", {.required = true})
      .arg("start_line", &Args::start_line, "", {.min = 1})
      .arg("end_line", &Args::end_line, "Inclusive", {.min = 1})
      .arg("max_lines", &Args::max_lines, "", {.min = 1, .is_limit = true})
      .arg("max_bytes", &Args::max_bytes, "", {.min = 1, .max = mib, .is_limit = true})
      .arg("encoding", &Args::encoding, "If not UTF-8: an iconv name")
      .arg("line_numbers", &Args::line_numbers)
      .arg("line_offset", &Args::line_offset, "Bytes of start_line to skip")
      .handle(run_read_file);
}

Tool declare_list_dir() {
  using Args = ListDirArgs;
  return Declaration<Args>(
             {.name = "list_dir",
              .title = "List a folder",
              .description = "List a folder's entries with type, size and time, without what Git ignores.",
              .annotations = reads_only})
      .arg("path", &Args::path)
      .arg("recursive", &Args::recursive)
      .arg("max_depth", &Args::max_depth, "", {.min = 1})
      .arg("max_entries", &Args::max_entries, "", {.min = 1, .max = max_page_items / 2, .is_limit = true})
      .arg("include_hidden", &Args::include_hidden)
      .arg("include_ignored", &Args::include_ignored)
      .arg("sort", &Args::sort, "", {.choices = {"name", "type", "modified"}})
      .arg("cursor", &Args::cursor, "From next_action")
      .handle(run_list_dir);
}

Tool declare_list_files() {
  using Args = ListFilesArgs;
  return Declaration<Args>({.name = "list_files",
                            .title = "Find files",
                            .description =
                                "Find files at any depth, without what Git ignores. Globs have ** and {a,b}; "
                                "one with no slash matches the file name.",
                            .annotations = reads_only})
      .arg("path", &Args::path)
      .arg("patterns", &Args::patterns, "Globs; any may match")
      .arg("glob", &Args::glob)
      .arg("exclude_patterns", &Args::exclude_patterns)
      .arg("include_hidden", &Args::include_hidden)
      .arg("include_ignored", &Args::include_ignored)
      .arg("max_results", &Args::max_results, "", {.min = 1, .max = max_page_items, .is_limit = true})
      .arg("sort", &Args::sort, "", {.choices = {"path", "modified"}})
      .arg("cursor", &Args::cursor, "From next_action")
      .handle(run_list_files);
}

Tool declare_search_text() {
  using Args = SearchTextArgs;
  return Declaration<Args>({.name = "search_text",
                            .title = "Search file contents",
                            .description =
                                "Find the lines that match, like ripgrep. Skips binary files and what Git "
                                "ignores. Globs work as in list_files.",
                            .annotations = reads_only})
      .arg("query", &Args::query, "Plain text unless regex is set", {.required = true})
      .arg("path", &Args::path, "Folder or file")
      .arg("regex", &Args::regex, "RE2 syntax")
      .arg("case_sensitive", &Args::case_sensitive)
      .arg("glob", &Args::glob)
      .arg("include_globs", &Args::include_globs)
      .arg("exclude_globs", &Args::exclude_globs)
      .arg("context_lines", &Args::context_lines, "", {.max = 100})
      .arg("max_results", &Args::max_results, "", {.min = 1, .max = max_page_items, .is_limit = true})
      .arg("max_preview_bytes", &Args::max_preview_bytes, "", {.min = 4, .max = 16 * kib})
      .arg("include_ignored", &Args::include_ignored)
      .arg("encoding", &Args::encoding)
      .arg("cursor", &Args::cursor, "From next_action")
      .handle(run_search_text);
}

}  // namespace

std::vector<Tool> file_tools() {
  return {declare_read_file(), declare_list_dir(), declare_list_files(), declare_search_text()};
}

}  // namespace cordon::tools
