// check_links(): whether the local links in Markdown files lead to files and headings that exist.

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/path.h"
#include "base/text.h"
#include "ops/formats/anchors.h"
#include "ops/formats/markdown.h"
#include "ops/verify/check.h"
#include "ops/verify/selection.h"
#include "workspace/root/patch_lock.h"

namespace cordon::verify {
namespace {

constexpr FileKind markdown_kind{"Markdown", formats::is_markdown_name, formats::max_markdown_bytes};

/// GitHub shows a file at OWNER/REPOSITORY/blob/BRANCH/, so two steps above the top lead to these.
constexpr auto github_pages = std::to_array<std::string_view>(
    {"actions", "blob",   "branches", "commit",   "commits",    "compare",  "discussions",
     "fork",    "graphs", "issues",   "labels",   "milestones", "projects", "pull",
     "pulls",   "raw",    "releases", "security", "tags",       "tree",     "wiki"});

bool is_github_page(std::string_view from_top) {
  if (!from_top.starts_with("../../")) return false;
  from_top.remove_prefix(6);
  return std::ranges::count(github_pages, from_top.substr(0, from_top.find('/'))) > 0;
}

/// "#top" is HTML's own, "#readme" and line numbers such as "#L3-L7" are GitHub's.
bool needs_no_anchor(std::string_view fragment) {
  if (fragment.empty() || equals_ignoring_case(fragment, "top") || fragment == "readme") return true;
  return fragment.size() > 1 && fragment[0] == 'L' && fragment[1] >= '1' && fragment[1] <= '9' &&
         fragment.find_first_not_of("LC-0123456789") == std::string_view::npos;
}

/// A Markdown file whose anchors a link may name.
struct Page {
  std::string path;
  /// Empty until it is read, and where it cannot be.
  std::optional<std::vector<std::string>> anchors;
  /// Why it could not be read.
  std::string problem;
};

/// What lies at the end of a link.
struct Target {
  enum class State { found, missing, escapes, unknown };
  State state = State::found;
  /// Where it is after symlinks, if it was found.
  std::string resolved;
  /// Why its state is unknown.
  std::string problem;
  /// The file if it is Markdown, or a folder's README.
  Page* page = nullptr;
};

/// Looks at each path once in a call. Safe to share between threads, and what it gives lasts as long as it.
class LinkTargets {
 public:
  /// The `selected` files exist, and are Markdown whatever their names.
  LinkTargets(const workspace::Workspace& workspace, std::span<const SelectedFile> selected);

  Page& selected_page(size_t index) { return selected_pages_[index]; }
  /// `path` is relative to the workspace, with no "..".
  const Target& find(const std::string& path);

 private:
  Target look_at(const std::string& path);
  Page* page_at(const std::string& resolved);

  const workspace::Workspace& workspace_;
  /// These two do not change, so they need no lock.
  std::vector<Page> selected_pages_;
  std::unordered_map<std::string_view, Target> selected_;

  std::mutex mutex_;
  std::unordered_map<std::string, Target> others_;
  std::unordered_map<std::string, Page> other_pages_;
};

LinkTargets::LinkTargets(const workspace::Workspace& workspace, std::span<const SelectedFile> selected)
    : workspace_(workspace) {
  selected_pages_.reserve(selected.size());
  selected_.reserve(selected.size());
  for (const SelectedFile& file : selected) {
    Page& page = selected_pages_.emplace_back(file.path);
    selected_.emplace(page.path, Target{.resolved = file.path, .page = &page});
  }
}

const Target& LinkTargets::find(const std::string& path) {
  if (const auto known = selected_.find(path); known != selected_.end()) return known->second;
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = others_.find(path); known != others_.end()) return known->second;
  }
  Target target = look_at(path);
  const std::scoped_lock lock(mutex_);
  return others_.try_emplace(path, std::move(target)).first->second;
}

Target LinkTargets::look_at(const std::string& path) {
  using enum Target::State;
  if (path.contains('\0') || workspace_.is_git_data(path)) return {.state = missing};
  auto opened = workspace_.root().open_following(path, O_PATH);
  if (!opened) {
    const Error& error = opened.error();
    if (error.code == Code::symlink_escape) return {.state = escapes};
    if (error.code == Code::not_found || is_absent(error)) return {.state = missing};
    return {.state = unknown, .problem = error.message};
  }
  if (workspace_.is_git_data(opened->resolved)) return {.state = missing};
  Target target{.resolved = std::move(opened->resolved)};
  struct stat status{};
  if (::fstat(opened->fd.get(), &status) != 0)
    return {.state = unknown, .problem = fail_errno("cannot inspect it").error().message};
  if (S_ISREG(status.st_mode)) target.page = page_at(target.resolved);
  if (!S_ISDIR(status.st_mode)) return target;
  for (const char* name : {"README.md", "readme.md", "Readme.md"}) {
    if (::fstatat(opened->fd.get(), name, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode)) {
      target.page = page_at(join_path(target.resolved, name));
      break;
    }
  }
  return target;
}

Page* LinkTargets::page_at(const std::string& resolved) {
  if (const auto known = selected_.find(resolved); known != selected_.end()) return known->second.page;
  if (!formats::is_markdown_name(resolved)) return nullptr;
  const std::scoped_lock lock(mutex_);
  return &other_pages_.try_emplace(resolved, Page{.path = resolved}).first->second;
}

/// Tells which files and links a change may have broken.
class ChangeImpact {
 public:
  explicit ChangeImpact(const ChangedPaths& changed) : changed_(changed) {
    for (std::string_view path : changed) {
      while (path != "." && folders_above_.insert(path = parent_path(path)).second) {
      }
    }
  }

  bool covers(std::string_view path) const {
    for (; path != "."; path = parent_path(path)) {
      if (changed_.contains(path)) return true;
    }
    return false;
  }

  bool may_break(std::string_view path, const Target& target, bool has_anchor) const {
    if (target.state != Target::State::found) return covers(path) || folders_above_.contains(path);
    return has_anchor && target.page != nullptr && (covers(path) || covers(target.page->path));
  }

 private:
  const ChangedPaths& changed_;
  std::set<std::string_view> folders_above_;
};

/// Finds the anchor that a wrong fragment was meant for. Safe to share between threads.
class AnchorHints {
 public:
  /// A sentence after a space, or nothing.
  std::string suggest(const Page& page, std::string_view fragment) {
    const std::string wanted = formats::loose_anchor(fragment);
    const std::scoped_lock lock(mutex_);
    const auto [known, is_new] = pages_.try_emplace(&page);
    if (is_new) {
      for (const std::string& anchor : *page.anchors)
        known->second.emplace(formats::loose_anchor(anchor), anchor);
    }
    const auto near = known->second.find(wanted);
    if (wanted.empty() || near == known->second.end()) return "";
    return fmt::format(" Did you mean \"{}\"?", excerpt(formats::as_fragment(near->second)));
  }

 private:
  std::mutex mutex_;
  /// Each page's anchors, by their loose forms.
  std::map<const Page*, std::map<std::string, std::string_view>> pages_;
};

/// A link whose anchor is looked for once every page has been read.
struct AnchorLink {
  size_t line = 0;
  Page* page = nullptr;
  std::string fragment;
};

class LinkCheck {
 public:
  LinkCheck(const Place& place, std::span<const SelectedFile> selected, Tally& tally,
            const std::optional<ChangedPaths>& changed)
      : place_(place), selected_(selected), tally_(tally), targets_(place.workspace, selected) {
    if (changed) impact_.emplace(*changed);
    const auto git = place.workspace.git();
    if (git && place.checkout == ".") above_ = relative_to(place.workspace.path(), git->top);
  }

  /// Gives the number of files that were checked.
  Result<size_t> run() {
    TRY(in_parallel(selected_.size(), place_.cancelled, [&](size_t index) { check_file(index); }));
    std::vector<Page*> unread;
    for (const auto& links : anchor_links_) {
      for (const AnchorLink& link : links) {
        if (!link.page->anchors && link.page->problem.empty()) unread.push_back(link.page);
      }
    }
    std::ranges::sort(unread);
    unread.erase(std::ranges::unique(unread).begin(), unread.end());
    TRY(in_parallel(unread.size(), place_.cancelled, [&](size_t index) { read_page(*unread[index]); }));
    TRY(in_parallel(selected_.size(), place_.cancelled, [&](size_t index) {
      for (const AnchorLink& link : anchor_links_[index]) check_anchor(index, link);
    }));
    return checked_.load();
  }

 private:
  /// Moves the anchors to `page`, and gives the rest.
  formats::MarkdownFile read_page(Page& page) const {
    auto bytes = read_checked(place_, page.path, markdown_kind.max_bytes);
    formats::MarkdownFile file =
        bytes ? formats::parse_markdown(*bytes) : formats::MarkdownFile{.fault = std::move(bytes.error())};
    if (file.fault) {
      page.problem = file.fault->message;
    } else {
      page.anchors = std::move(file.anchors);
    }
    return file;
  }

  void check_file(size_t index) {
    const bool whole = !impact_ || impact_->covers(selected_[index].path);
    formats::MarkdownFile file = read_page(targets_.selected_page(index));
    if (file.fault && whole) return note_unchecked(selected_[index], std::move(*file.fault), tally_);
    if (file.fault) {
      const std::string& path = selected_[index].path;
      tally_.warnings().add(path, fmt::format("Skipped {}. {}", excerpt(path), file.fault->message));
    }
    bool checked = whole;
    for (const formats::Link& link : file.links) checked = check_link(index, link, whole) || checked;
    if (checked) ++checked_;
  }

  /// The path that a link in `file` names, from the top of the repository. It may start with "..".
  std::string path_from_top(std::string_view file, std::string_view linked) const {
    if (linked.starts_with('/'))
      return normalize_path(linked.substr(std::min(linked.find_first_not_of('/'), linked.size())));
    std::string_view folder = parent_path(file);
    if (is_within(folder, place_.checkout)) folder = relative_to(folder, place_.checkout);
    return normalize_path(join_path(join_path(above_, folder), linked));
  }

  /// Gives whether the link was in scope.
  bool check_link(size_t index, const formats::Link& link, bool whole) {
    auto local = formats::local_target(link.destination);
    if (!local) return false;
    const std::string& file = selected_[index].path;
    std::string path = file;
    if (!local->path.empty()) {
      const std::string from_top = path_from_top(file, local->path);
      if (!is_within(from_top, above_)) {
        if (whole) report_outside(file, link, from_top);
        return false;
      }
      path = join_path(place_.checkout, relative_to(from_top, above_));
    }
    const Target& target = targets_.find(path);
    const bool has_anchor = !needs_no_anchor(local->fragment);
    if (!whole && !impact_->may_break(path, target, has_anchor)) return false;
    if (target.state != Target::State::found) report_target(file, link, path, target);
    if (has_anchor && target.page != nullptr)
      anchor_links_[index].push_back({link.line, target.page, std::move(local->fragment)});
    return true;
  }

  void report_outside(const std::string& file, const formats::Link& link, std::string_view from_top) {
    if (is_github_page(from_top)) return;
    if (is_within(from_top, "..")) {
      tally_.add({file, link.line, "LINK_OUTSIDE_REPOSITORY",
                  fmt::format("\"{}\" leads out of the repository.", excerpt(link.destination))});
    } else {
      tally_.warnings().add(file, fmt::format("{} has links to parts of the repository that lie outside the "
                                              "workspace. They were not checked.",
                                              excerpt(file)));
    }
  }

  void report_target(const std::string& file, const formats::Link& link, std::string_view path,
                     const Target& target) {
    const std::string shown = excerpt(link.destination);
    if (target.state == Target::State::missing) {
      tally_.add({file, link.line, "LINK_TARGET_MISSING",
                  fmt::format("\"{}\" leads to {}, which does not exist.", shown, excerpt(path))});
    } else if (target.state == Target::State::escapes) {
      tally_.add({file, link.line, "LINK_OUTSIDE_REPOSITORY",
                  fmt::format("\"{}\" leads through a symlink that leaves the workspace.", shown)});
    } else {
      tally_.add({file, link.line, "LINK_NOT_CHECKED",
                  fmt::format("\"{}\" could not be followed: {}.", shown, target.problem)});
    }
  }

  void check_anchor(size_t index, const AnchorLink& link) {
    const std::string& file = selected_[index].path;
    const Page& page = *link.page;
    if (!page.anchors) {
      tally_.add({file, link.line, "LINK_NOT_CHECKED",
                  fmt::format("\"#{}\" could not be looked for in {}. {}", excerpt(link.fragment),
                              excerpt(page.path), page.problem)});
    } else if (!std::ranges::binary_search(*page.anchors, formats::anchor_key(link.fragment))) {
      tally_.add({file, link.line, "LINK_ANCHOR_MISSING",
                  fmt::format("{} has no heading or anchor \"#{}\".{}",
                              page.path == file ? "This file" : excerpt(page.path), excerpt(link.fragment),
                              hints_.suggest(page, link.fragment))});
    }
  }

  const Place& place_;
  std::span<const SelectedFile> selected_;
  Tally& tally_;
  LinkTargets targets_;
  AnchorHints hints_;
  std::optional<ChangeImpact> impact_;
  /// The checkout's path from the top of the repository: "." unless the workspace is a subfolder.
  std::string above_ = ".";
  /// For each selected file.
  std::vector<std::vector<AnchorLink>> anchor_links_{selected_.size()};
  std::atomic<size_t> checked_ = 0;
};

}  // namespace

Result<Report> check_links(const Place& place, const Request& request,
                           const std::optional<ChangedPaths>& changed) {
  const auto lock = TRY(workspace::PatchLock::shared(place.workspace));
  Tally tally(request);
  const auto selected = TRY(select_files(place, request.patterns, markdown_kind, tally));
  if (changed && changed->empty()) return tally.finish(0);
  const size_t checked = TRY(LinkCheck(place, selected, tally, changed).run());
  return tally.finish(checked);
}

}  // namespace cordon::verify
