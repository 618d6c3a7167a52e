// Tells each caller, with its next result, what the user has undone. It would otherwise go on from files that
// are no longer as it left them.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "tools/declare/outcome.h"

namespace cordon::history {
class History;
}

namespace cordon::server {

/// Thread-safe.
class UndoNotices {
 public:
  /// Undos from before this moment are no news.
  explicit UndoNotices(const history::History& history);

  void add_to(tools::Outcome<>& outcome, const std::string& caller);

 private:
  const history::History& history_;
  const int64_t at_start_;
  std::mutex mutex_;
  /// For each caller, the last undo of which it has heard.
  std::map<std::string, int64_t> told_;
};

}  // namespace cordon::server
