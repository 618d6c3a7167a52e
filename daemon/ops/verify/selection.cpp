#include "ops/verify/selection.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <deque>
#include <iterator>
#include <map>
#include <tuple>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "ops/formats/text.h"
#include "workspace/files/path_filter.h"
#include "workspace/files/walker.h"
#include "workspace/root/nearest.h"

namespace cordon::verify {
namespace {

constexpr size_t max_patterns = 10'000;
constexpr size_t max_searching_patterns = 256;
/// Each takes a search for the closest existing path.
constexpr size_t max_advised_paths = 10;

/// A glob or a folder, as it applies below the folder where its walk starts.
struct Search {
  std::string_view given;
  files::PathFilter filter;
  bool by_name = false;
  std::atomic<bool> matched = false;
};

class Selector {
 public:
  Selector(const Place& place, const FileKind& kind, Tally& tally, files::PathFilter exclusions)
      : place_(place), kind_(kind), tally_(tally), exclusions_(std::move(exclusions)) {}

  /// What exists is taken by its name, so "[id].md" needs no escape.
  Result<> add(std::string_view given) {
    const workspace::Path whole = TRY(path_in_checkout(place_, given));
    const std::string path(relative_to(whole.str(), place_.checkout));
    const auto opened = open(path);
    if (opened && S_ISDIR(opened->status.st_mode)) return add_search(given, opened->resolved, "**");
    if (opened) {
      found_[0].push_back({.path = opened->resolved, .named = true});
      return {};
    }
    if (!is_absent(opened.error())) return std::unexpected(opened.error());
    const size_t wildcard = path.find_first_of("*?[{\\");
    if (wildcard == std::string::npos) {
      const std::string nearest =
          ++missing_count_ <= max_advised_paths ? workspace::nearest_path(place_.workspace, whole.str()) : "";
      tally_.add({join_path(place_.checkout, path), 0, "PATH_NOT_FOUND",
                  "There is no such file or folder." + workspace::nearest_advice(nearest)});
      return {};
    }
    const std::string glob = path + (given.ends_with('/') ? "/**" : "");
    const size_t folders = path.rfind('/', wildcard) + 1;
    const auto start = open(path.substr(0, folders));
    if (!start && !is_absent(start.error())) return std::unexpected(start.error());
    if (!start || !S_ISDIR(start->status.st_mode)) {
      report_no_match(given, false);
      return {};
    }
    return add_search(given, start->resolved, (given.contains('/') ? "./" : "") + glob.substr(folders));
  }

  Result<std::vector<SelectedFile>> finish() {
    for (auto& [start, searches] : searches_) TRY(walk_from(start, searches));
    std::vector<SelectedFile> all;
    for (auto& some : found_) std::ranges::move(some, std::back_inserter(all));
    std::ranges::sort(all, [](const SelectedFile& a, const SelectedFile& b) {
      return std::tie(a.path, b.named) < std::tie(b.path, a.named);
    });
    all.erase(std::ranges::unique(all, {}, &SelectedFile::path).begin(), all.end());
    return all;
  }

 private:
  Result<workspace::Opened> open(std::string_view path) const {
    const workspace::Path whole = TRY(place_.workspace.parse_path(join_path(place_.checkout, path)));
    return place_.workspace.open_file_or_folder(whole);
  }

  Result<> add_search(std::string_view given, const std::string& start, const std::string& glob) {
    if (++search_count_ > max_searching_patterns) {
      return fail(Code::invalid_argument, "A call takes at most {} globs and folders.",
                  max_searching_patterns);
    }
    files::PathFilter filter = TRY(files::PathFilter::compile({.include = {glob}}, "."));
    searches_[start].emplace_back(given, std::move(filter), glob.ends_with('*'));
    return {};
  }

  bool is_wanted(const files::Entry& entry) const {
    const std::string_view path = entry.path();
    return exclusions_.admits(is_within(path, place_.checkout) ? relative_to(path, place_.checkout) : path,
                              entry.is_folder());
  }

  bool is_matched(std::string_view below_start, std::deque<Search>& searches) const {
    bool matched = false;
    for (Search& search : searches) {
      if ((search.by_name && !kind_.has_name(below_start)) || !search.filter.admits(below_start, false))
        continue;
      matched = true;
      if (!search.matched) search.matched = true;
    }
    return matched;
  }

  Result<> walk_from(const std::string& start, std::deque<Search>& searches) {
    files::WalkPlan plan{.start = start};
    plan.wants = [&](const files::Entry& entry) { return is_wanted(entry); };
    plan.visit = [&](size_t thread, int /*folder*/, std::span<files::Entry> batch) {
      for (files::Entry& entry : batch) {
        if (entry.type == files::EntryType::file && is_wanted(entry) &&
            is_matched(relative_to(entry.key, start), searches)) {
          found_.at(thread).push_back({.path = std::move(entry.key)});
        }
      }
    };
    std::atomic<bool> skipped_ignored = false;
    plan.on_ignored = [&](const files::Entry& /*entry*/) { skipped_ignored = true; };
    TRY(files::walk(place_.workspace, plan, tally_.warnings(), place_.cancelled));
    for (const Search& search : searches) {
      if (!search.matched) report_no_match(search.given, skipped_ignored);
    }
    return {};
  }

  void report_no_match(std::string_view given, bool skipped_ignored) {
    tally_.add({is_within(given, place_.checkout) ? std::string(given) : join_path(place_.checkout, given), 0,
                "NO_FILES_MATCHED",
                fmt::format("No {} file matches.{}", kind_.name,
                            skipped_ignored ? " What Git ignores is left out, unless the pattern starts with "
                                              "the ignored folder."
                                            : "")});
  }

  const Place& place_;
  const FileKind& kind_;
  Tally& tally_;
  files::PathFilter exclusions_;
  /// By the folder where they start. Those of one folder share a walk.
  std::map<std::string, std::deque<Search>> searches_;
  size_t search_count_ = 0;
  size_t missing_count_ = 0;
  std::array<std::vector<SelectedFile>, files::max_walk_threads> found_;
};

std::unexpected<formats::Finding> unreadable(const Error& error) {
  if (error.code == Code::permission_required)
    return std::unexpected(
        formats::Finding{.code = "SECRET_FILE", .message = "It is a secret file, so it was not read."});
  return std::unexpected(formats::Finding{.code = "FILE_UNREADABLE",
                                          .message = "The file was not checked: " + error.message + "."});
}

}  // namespace

Result<workspace::Path> path_in_checkout(const Place& place, std::string_view given) {
  workspace::Path path = TRY(place.workspace.parse_path(given));
  if (is_within(path.str(), place.checkout)) return path;
  if (given.starts_with('/'))
    return fail(Code::invalid_argument, "{} is outside the checkout {}.", excerpt(given),
                excerpt(place.checkout));
  return place.workspace.parse_path(join_path(place.checkout, path.str()));
}

bool is_absent(const Error& error) {
  return error.system_error == ENOENT || error.system_error == ENOTDIR || error.system_error == ENAMETOOLONG;
}

Result<std::vector<SelectedFile>> select_files(const Place& place, std::span<const std::string> patterns,
                                               const FileKind& kind, Tally& tally) {
  if (patterns.size() > max_patterns)
    return fail(Code::invalid_argument, "A call takes at most {} paths. Use a glob.", max_patterns);
  files::Globs globs;
  std::set<std::string_view> included;
  for (const std::string& pattern : patterns) {
    if (const std::string into = fmt::format("!{}/", place.checkout); pattern.starts_with(into)) {
      globs.exclude.push_back("!./" + pattern.substr(into.size()));
    } else if (pattern.starts_with('!')) {
      globs.exclude.push_back(pattern);
    } else {
      included.insert(pattern);
    }
  }
  if (included.empty() && globs.exclude.empty())
    return fail(Code::invalid_argument, "The list is empty. Name a file, a folder such as \".\", or a glob.");
  if (included.empty()) included.insert(".");
  files::PathFilter exclusions =
      TRY(files::PathFilter::compile(files::from_workspace(globs, place.workspace), "."));
  Selector selector(place, kind, tally, std::move(exclusions));
  for (const std::string_view pattern : included) TRY(selector.add(pattern));
  return selector.finish();
}

std::expected<std::string, formats::Finding> read_checked(const Place& place, const std::string& path,
                                                          size_t max_bytes) {
  const Fd file = sandbox::open_beneath(place.workspace.root().fd(), path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  if (!file || ::fstat(file.get(), &status) != 0) return unreadable(fail_errno("cannot open it").error());
  if (!S_ISREG(status.st_mode)) return unreadable({Code::not_a_file, "it is not a regular file"});
  if (place.read_check) {
    if (const auto passed = place.read_check(path, file.get()); !passed) return unreadable(passed.error());
  }
  if (std::cmp_greater(status.st_size, max_bytes)) return std::unexpected(formats::too_large(max_bytes));
  auto bytes = read_all(file.get(), max_bytes);
  if (!bytes) return unreadable(bytes.error());
  return std::move(*bytes);
}

void note_unchecked(const SelectedFile& file, formats::Finding why, Tally& tally) {
  if (why.code == "SECRET_FILE" && !file.named) {
    tally.warnings().add(file.path, fmt::format("Skipped {}: it is a secret file.", excerpt(file.path)));
    return;
  }
  why.path = file.path;
  tally.add(std::move(why));
}

}  // namespace cordon::verify
