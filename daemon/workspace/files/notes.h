// Warnings that gather while files are read, such as a folder that could not be listed.

#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace cordon::files {

/// What a walk has to say about things that it could not read. Safe to share between threads.
class Notes {
 public:
  /// `key` places the note in the walk's order. An empty one concerns the whole walk.
  void add(std::string key, std::string message);

  /// The first few in order, among those whose key is empty or `relevant`, and a count of the rest.
  std::vector<std::string> summary(const std::function<bool(std::string_view key)>& relevant = {}) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::pair<std::string, std::string>> notes_;
};

}  // namespace cordon::files
