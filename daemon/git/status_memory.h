// Remembers which files git found clean, so that the next `git status` can be told to look only at the rest.
//
// The git tools cannot write the index, so after a `touch` or a copy git would hash the same files at every
// call. Git still gives every answer: this only chooses its pathspec.

#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "git/repository.h"

namespace cordon::git {

/// For one workspace. Thread-safe.
class StatusMemory {
 public:
  /// A status of the whole work tree, and what it rests on.
  struct Baseline;

  StatusMemory() = default;
  StatusMemory(const StatusMemory&) = delete;
  StatusMemory& operator=(const StatusMemory&) = delete;
  ~StatusMemory() { ending_.request_stop(); }

  /// Call it before git looks at the whole work tree. Null where that status could not be built on.
  static std::shared_ptr<Baseline> begin(const Repository& repository);
  /// `listed` are all the paths that git gave. The stamps of the files are taken in the background.
  void remember(std::shared_ptr<Baseline> baseline, std::string head, const std::vector<std::string>& listed);

  struct Suspects {
    /// Nothing outside these is in the status. None lies within another.
    std::vector<std::string> paths;
    std::shared_ptr<const Baseline> baseline;
    /// Begun when these were found.
    std::shared_ptr<Baseline> successor;

    /// Whether that was still so when git ran, and found this commit at HEAD.
    bool held_for(const std::string& head) const;
  };
  /// Nothing where git must look at everything, or would be faster doing so.
  std::optional<Suspects> suspects(const Repository& repository);
  /// After git has looked at all the suspects. Those that it did not list need not be looked at again.
  void acquit(const Suspects& suspects, const std::vector<std::string>& listed);

 private:
  /// With the mutex held.
  void survey_soon(std::shared_ptr<Baseline> baseline);

  std::mutex mutex_;
  std::shared_ptr<const Baseline> baseline_;
  /// As of the last baseline.
  size_t file_count_ = 0;
  std::stop_source ending_;
  ThreadPool surveyor_{{.max_threads = 1}};
};

}  // namespace cordon::git
