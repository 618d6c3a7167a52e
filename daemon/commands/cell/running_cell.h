#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "commands/cell/layout.h"
#include "commands/cell/programs.h"
#include "commands/cell/slot.h"
#include "sandbox/cell.h"

namespace cordon::cell {

/// A cell, with the layout that it was built from and the slot that it uses.
struct RunningCell {
  using Plan = std::function<Result<Layout>(const CellLocation&)>;
  struct Recipe {
    const Programs& programs;
    std::string cache_folder;
    sandbox::Tier tier;
    uint64_t open_files;
    /// The door at which inits ask about granted paths.
    int broker;
    Plan plan;
  };

  /// For the broker. The daemon gets its cells from there.
  static Result<std::shared_ptr<const RunningCell>> start(const Recipe& recipe);

  /// False once the helper has died, or an allowed path that was missing has appeared.
  bool is_current() const;

  /// Also hides `private_files`, and Cordon's own, as far as they are in the view and not granted.
  Result<sandbox::Process> launch(sandbox::Launch launch, const std::vector<std::string>& private_files,
                                  const sandbox::LaunchDescriptors& descriptors = {}) const;

  /// Only the broker holds it.
  std::optional<Slot> slot;
  Layout layout;
  std::shared_ptr<const sandbox::Cell> cell;
};

}  // namespace cordon::cell
