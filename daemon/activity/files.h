// The activity log on disk: JSON Lines in the workspace's state folder, which its daemons share. When the
// file is full it takes the place of the older one, so the log never holds much more than two of them.

#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "activity/event.h"
#include "base/io.h"

namespace cordon::activity {

inline constexpr size_t max_file_bytes = 2 * mib;

/// `lines` are whole. It never waits for another process.
Result<> append_lines(const std::string& state_folder, std::string lines);

/// Follows the log through its rotations.
class Reader {
 public:
  explicit Reader(std::string state_folder) : state_folder_(std::move(state_folder)) {}

  /// What has been written since the last call, and at first all that there is.
  Result<std::vector<Event>> read_new();

 private:
  Result<> read_on(std::vector<Event>& events);

  std::string state_folder_;
  Fd file_;
  /// The start of a line that is still being written.
  std::string unfinished_;
};

}  // namespace cordon::activity
