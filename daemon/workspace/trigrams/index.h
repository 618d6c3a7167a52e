// The search index of one workspace: it tells a search which files it need not read, and keeps itself up.

#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "workspace/files/search.h"
#include "workspace/tree/path_classes.h"
#include "workspace/tree/state.h"

namespace cordon::trigrams {

class Catalog;

/// It touches no file and starts no thread until a search has read enough to make that worthwhile. Several
/// processes may share what it stores. Thread-safe.
class Index {
 public:
  struct Options {
    /// While this is true, building takes a tenth of one core. May be empty.
    std::function<bool()> has_commands;
    /// A search that had to read this much, by cost_of_reading(), starts a build.
    uint64_t least_cost = 4 * mib;
  };

  /// The first two must outlive it.
  Index(const workspace::Workspace& workspace, tree::PathClasses& classes, Options options);
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;
  ~Index();

  /// For SearchRequest::shortcuts. `secrets` is Classes::possible_secrets(). The result serves one search.
  files::Shortcuts shortcuts(const files::SearchRequest& request, const files::Matcher& matcher,
                             std::vector<std::string> secrets);

  /// Builds on this thread, unless another is building.
  Result<> build(const std::stop_token& stop = {});

 private:
  class Lookup;

  std::shared_ptr<const Catalog> catalog();
  void build_soon();
  void build_when_due();

  const workspace::Workspace& workspace_;
  tree::PathClasses& classes_;
  const Options options_;
  const std::string folder_;
  tree::TreeState tree_;
  /// Whether `tree_` has made its first walk, for which no search waits.
  std::atomic<bool> knows_tree_ = false;
  std::atomic<int> searches_ = 0;

  std::mutex catalog_mutex_;
  std::shared_ptr<const Catalog> catalog_;

  std::atomic<bool> is_build_posted_ = false;
  /// Only the builder's thread uses it.
  std::chrono::steady_clock::time_point next_build_;
  std::stop_source ending_;
  ThreadPool builder_{{.max_threads = 1}};
};

}  // namespace cordon::trigrams
