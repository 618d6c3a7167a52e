#pragma once

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ops/verify/check.h"
#include "ops/verify/selection.h"

namespace cordon::verify {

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

}  // namespace cordon::verify
