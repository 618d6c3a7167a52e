#pragma once

#include <cstddef>
#include <mutex>
#include <vector>

#include "ops/verify/check.h"
#include "workspace/files/notes.h"

namespace cordon::verify {

/// Counts every finding of a call, and keeps only those that may be on its page. Safe to share between
/// threads.
class Tally {
 public:
  explicit Tally(const Request& request) : skip_(request.skip), end_(request.skip + request.max_findings) {}

  void add(formats::Finding finding);
  files::Notes& warnings() { return warnings_; }
  Report finish(size_t checked_files);

 private:
  void drop_later_pages();

  size_t skip_;
  size_t end_;
  std::mutex mutex_;
  std::vector<formats::Finding> kept_;
  size_t total_ = 0;
  files::Notes warnings_;
};

}  // namespace cordon::verify
