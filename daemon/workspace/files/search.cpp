#include "workspace/files/search.h"

#include <fcntl.h>

#include <array>

#include "base/text.h"
#include "base/unicode.h"
#include "workspace/files/passed_over.h"
#include "workspace/files/walker.h"
#include "workspace/root/patch_lock.h"

namespace cordon::files {
namespace {

/// No path has a NUL, so keys sort by path first.
std::string match_key(std::string_view path, uint64_t line) {
  return fmt::format("{}{}{:012}", path, '\0', line);
}

/// The line of `path` that `key` names, or 0.
uint64_t line_in_key(std::string_view key, std::string_view path) {
  if (!key.starts_with(path) || !key.substr(path.size()).starts_with('\0')) return 0;
  return parse_integer<uint64_t>(key.substr(path.size() + 1)).value_or(0);
}

/// Every file that a walk finds is opened here, so that none escapes the read check.
Result<Fd> open_for_search(int folder, const Entry& entry, const workspace::ReadCheck& read_check) {
  Fd file = sandbox::open_beneath(folder, std::string(entry.name()), O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) return fail_errno("it cannot be opened");
  if (read_check) TRY(read_check(entry.key, file.get()));
  return file;
}

class Search {
 public:
  Search(const SearchRequest& request, const Matcher& matcher, const std::stop_token& cancelled)
      : collector_(request.page),
        request_(request),
        matcher_(matcher),
        forward_cancel_(cancelled, [this] { stop_.request_stop(); }) {}

  Result<Page<SearchItem>> in_file(const workspace::Opened& file) {
    if (request_.check_named_file) TRY(request_.check_named_file(file.resolved, file.fd.get()));
    if (auto searched = search_file(0, file.fd.get(), file.resolved); !searched) {
      return fail(searched.error().code, "Cannot search {}: {}.", excerpt(file.resolved),
                  searched.error().message);
    }
    return finish({});
  }

  Result<Page<SearchItem>> in_folder(const workspace::Workspace& workspace, const std::string& start) {
    const PathFilter filter = TRY(PathFilter::compile(from_workspace(request_.globs, workspace), start));
    PassedOver& passed = passed_.emplace(workspace, filter, start);
    const Shortcuts shortcuts = request_.shortcuts ? request_.shortcuts(matcher_) : Shortcuts();
    WalkPlan plan{.start = start, .include_ignored = request_.include_ignored, .recall = shortcuts.recall};
    plan.wants = [&](const Entry& entry) { return go_on(entry.key) && passed.admits(entry); };
    plan.on_ignored = [&](const Entry& entry) { passed.add_ignored(entry); };
    plan.visit = [&](size_t thread, int folder, std::span<Entry> batch) {
      for (const Entry& entry : batch) {
        if (entry.type == EntryType::symlink) passed.add_link(entry);
        if (entry.type != EntryType::file || !plan.wants(entry)) continue;
        const Verdict verdict = shortcuts.judge ? shortcuts.judge(folder, entry) : Verdict::must_read;
        if (verdict == Verdict::must_read) visit(thread, folder, entry);
        if (verdict == Verdict::binary) passed.add(PassedOver::Why::binary, entry.key);
      }
    };
    return finish(walk(workspace, plan, notes_, stop_.get_token()));
  }

 private:
  void visit(size_t thread, int folder, const Entry& entry) {
    const auto file = open_for_search(folder, entry, request_.check_other_files);
    if (!file && file.error().code == Code::permission_required) {
      notes_.add(entry.key, fmt::format("Skipped {}: it is a secret file. Searching it by `path` takes the "
                                        "permission secret_files.",
                                        excerpt(entry.key)));
      return;
    }
    const auto searched = file ? search_file(thread, file->get(), entry.key) : std::unexpected(file.error());
    if (searched || searched.error().system_error == ENOENT) return;
    if (searched.error().code == Code::binary_file) return passed_->add(PassedOver::Why::binary, entry.key);
    notes_.add(entry.key, fmt::format("Skipped {}: {}.", excerpt(entry.key), searched.error().message));
  }

  bool is_late() const { return std::chrono::steady_clock::now() >= deadline_; }

  bool go_on(std::string_view key) {
    if (is_late()) stop_.request_stop();
    return !stop_.stop_requested() && collector_.may_hold(key);
  }

  Result<> search_file(size_t thread, int fd, const std::string& path) {
    std::optional<Searcher>& searcher = searchers_.at(thread);
    // Going past the page shows that there is a next one.
    if (!searcher) {
      searcher.emplace(matcher_, SearchShape{request_.context_lines, request_.preview_bytes,
                                             request_.page.limit + 1, 2 * max_page_bytes, request_.encoding});
    }
    FileMatches found =
        TRY(searcher->search(fd, line_in_key(request_.page.after, path), [&] { return go_on(path); }));
    std::vector<SearchItem> run;
    run.reserve(found.matches.size());
    for (LineMatch& match : found.matches) {
      std::string key = match_key(path, match.line);
      run.push_back({std::move(key), path, std::move(match)});
    }
    if (found.stray_line && (!run.empty() || !passed_)) {
      notes_.add(path, stray_bytes_warning(path, *found.stray_line, found.encoding));
    } else if (found.stray_line && !is_ascii(request_.query.text)) {
      notes_.add(
          path,
          fmt::format(
              "{} is not UTF-8, and may match in its own encoding. Set `encoding` to search it in that.",
              excerpt(path)));
    }
    if (!run.empty() && passed_) passed_->stop();
    if (!run.empty()) collector_.add(std::move(run));
    if (found.split_a_line && request_.query.regex) {
      notes_.add(path, fmt::format("{} has a very long line, which was searched in pieces. A match of over "
                                   "{} bytes in it may be missed.",
                                   excerpt(path), piece_overlap));
    }
    return {};
  }

  Result<Page<SearchItem>> finish(const Result<>& walked) {
    if (stop_.stop_requested() && is_late()) {
      return fail(Code::invalid_argument,
                  "The search reached its limit of {} seconds. Narrow it with `path` or `glob`, or simplify "
                  "the regex.",
                  request_.time_limit.count());
    }
    if (stop_.stop_requested()) return cancelled_error();
    if (!walked) return std::unexpected(walked.error());
    Page<SearchItem> page = collector_.finish();
    page.warnings = notes_.summary([&](std::string_view key) { return collector_.may_hold(key); });
    if (page.items.empty() && passed_)
      std::ranges::move(passed_->explain(), std::back_inserter(page.warnings));
    return page;
  }

  PageCollector<SearchItem> collector_;
  const SearchRequest& request_;
  const Matcher& matcher_;
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + request_.time_limit;
  Notes notes_;
  /// Empty where one file is searched.
  std::optional<PassedOver> passed_;
  std::array<std::optional<Searcher>, max_walk_threads> searchers_;
  std::stop_source stop_;
  std::stop_callback<std::function<void()>> forward_cancel_;
};

}  // namespace

Result<Page<SearchItem>> search(const workspace::Workspace& workspace, const SearchRequest& request,
                                const std::stop_token& cancelled) {
  const Matcher matcher = TRY(Matcher::compile(request.query));
  bool is_one_file = false;
  const auto attempt = [&]() -> Result<Page<SearchItem>> {
    const workspace::Opened start = TRY(workspace.open_file_or_folder(request.path));
    Search running(request, matcher, cancelled);
    is_one_file = !S_ISDIR(start.status.st_mode);
    return is_one_file ? running.in_file(start) : running.in_folder(workspace, start.resolved);
  };
  const auto watch = TRY(workspace::PatchWatch::begin(workspace));
  const auto began = std::chrono::steady_clock::now();
  Result<Page<SearchItem>> page = attempt();
  // A patch replaces a file, and never writes to the one that is open.
  if (is_one_file || !watch.saw_a_patch()) return page;

  if (std::chrono::steady_clock::now() - began <= request.repeat_within) {
    const auto lock = TRY(workspace::PatchLock::shared(workspace, cancelled));
    return attempt();
  }
  if (page) {
    page->warnings.emplace_back(
        "A patch was applied during this search, so some files were searched as they were before it.");
  }
  return page;
}

}  // namespace cordon::files
