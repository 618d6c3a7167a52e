// Finding the system's files that commands could read although the world cannot, so that guards can hide
// them.

#pragma once

#include <chrono>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "base/error.h"
#include "commands/cell/running_cell.h"

namespace cordon::cell {

/// Root's cell usually shows the system's folders disowned (sandbox/helper/disowned.h), and then there is
/// nothing to find. Otherwise /etc is walked every 30 seconds. For root, /usr and /opt are walked too, which
/// takes seconds, so that is done in the background and the last list is kept for the next start.
/// Thread-safe.
class PrivateFiles {
 public:
  /// `saved_list` is the file for that list.
  explicit PrivateFiles(std::string saved_list) : saved_list_(std::move(saved_list)) {}

  /// None of the paths holds an entry of the cell's view.
  Result<std::vector<std::string>> find(const std::shared_ptr<const RunningCell>& running);

 private:
  using Clock = std::chrono::steady_clock;

  /// What the last walk of /usr and /opt found. Waits only if there has never been one.
  Result<std::vector<std::string>> installed();
  Result<> walk_installed(const std::stop_token& stop);

  const std::string saved_list_;

  std::mutex mutex_;
  std::weak_ptr<const RunningCell> cell_;
  std::vector<std::string> disowned_;
  std::vector<std::string> found_;
  Clock::time_point found_expires_;
  Clock::time_point next_walk_;

  std::mutex installed_mutex_;
  std::optional<std::vector<std::string>> installed_;
  /// Last, so that it ends first.
  std::jthread walker_;
};

}  // namespace cordon::cell
