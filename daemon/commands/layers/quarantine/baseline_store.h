// Keeps a baseline on disk while commands run, so that the next start can finish a check that a crash cut
// short.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "commands/layers/quarantine/items.h"

namespace cordon::quarantine {

/// A baseline is *open* from before the first command starts until the check after the last one has
/// succeeded. The caller keeps other processes out of the folder. Not thread-safe.
class BaselineStore {
 public:
  explicit BaselineStore(std::string folder) : folder_(std::move(folder)) {}

  /// Makes `items` the open baseline. It is quickest for the same pointer as last time.
  Result<> open(const std::shared_ptr<const Items>& items);
  Result<> close();
  /// Shows by the state's time that this process still watches.
  void beat();

  struct Abandoned {
    std::shared_ptr<const Items> items;
    int64_t last_beat_ns = 0;
  };
  /// The baseline that an earlier process left open.
  Result<std::optional<Abandoned>> abandoned();

 private:
  Result<> open_state();
  Result<> write_state(bool open, const std::string& digest);
  std::unexpected<Error> damaged() const;

  std::string folder_;
  Fd state_;
  /// Names the stored baseline.
  std::string digest_;
  std::shared_ptr<const Items> stored_;
};

}  // namespace cordon::quarantine
