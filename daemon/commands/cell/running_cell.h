// Starting a cell from a layout, launching in it, and naming the remedy when the machine refuses.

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
  struct Options {
    const Programs& programs;
    std::string cache_folder;
    sandbox::Tier tier;
    uint64_t open_files;
    /// The channel on which a command's init asks the broker whether it may mount a granted path.
    int broker;
    Plan plan;
  };

  /// For the broker. The daemon gets its cells from there.
  static Result<std::shared_ptr<const RunningCell>> start(const Options& options);

  /// False once the helper has died, or an allowed path that was missing has appeared.
  bool is_current() const;

  /// Also hides `private_files`, and Cordon's own, as far as they are in the view and not granted.
  Result<sandbox::Process> launch(sandbox::Launch launch, const std::vector<std::string>& private_files,
                                  const sandbox::LaunchDescriptors& descriptors = {}) const;

  /// Runs a shell on a terminal in the cell, and reports the layers that it finds itself in and what the tier
  /// lacks on this kernel.
  Result<commands::Assessment> probe() const;

  /// Only the broker holds it.
  std::optional<Slot> slot;
  Layout layout;
  std::shared_ptr<const sandbox::Cell> cell;
};

}  // namespace cordon::cell
