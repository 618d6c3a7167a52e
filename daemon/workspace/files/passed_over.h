// What a listing or a search left out that might have matched. A model takes an empty result for proof that
// there is nothing, so such a result says where else to look.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "workspace/files/path_filter.h"
#include "workspace/files/walker.h"

namespace cordon::files {

/// Safe to share between threads.
class PassedOver {
 public:
  enum class Why { ignored, hidden, linked, binary, excluded, glob };

  /// The arguments must outlive it. `start` is the folder in which the walk starts.
  PassedOver(const workspace::Workspace& workspace, const PathFilter& filter, std::string start)
      : workspace_(workspace), filter_(filter), start_(std::move(start)) {}

  /// Whether the globs admit the entry. A file that they nearly admit is noted.
  bool admits(const Entry& entry);

  void add(Why why, std::string_view key);
  /// For an entry that Git ignores, and for a symlink that is not followed. The globs may rule either out.
  void add_ignored(const Entry& entry);
  void add_link(const Entry& entry);

  /// The result will not be empty, so nothing more need be noted.
  void stop() { is_stopped_.store(true, std::memory_order_relaxed); }

  /// For an empty result: what was left out, and how to include it.
  std::vector<std::string> explain() const;

 private:
  struct Group {
    size_t count = 0;
    /// The first few, by their depth and then their key.
    std::set<std::pair<ptrdiff_t, std::string>> examples;
  };

  std::string explain_base(const std::string& base) const;

  const workspace::Workspace& workspace_;
  const PathFilter& filter_;
  const std::string start_;
  std::atomic<bool> is_stopped_ = false;
  std::atomic<bool> admitted_a_file_ = false;
  std::atomic<bool> refused_a_file_ = false;
  std::mutex mutex_;
  std::array<Group, static_cast<size_t>(Why::glob) + 1> groups_;
};

}  // namespace cordon::files
