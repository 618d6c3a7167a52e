// Works out where the paths in a command line lead, through ".." and symlinks.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "policy/fields.h"
#include "policy/judge.h"

namespace cordon::policy {

/// Where a command runs: absolute and free of symlinks, or nothing where that cannot be told.
using Folder = std::optional<std::string>;

/// Follows the operands of one command line through the filesystem. After a few thousand questions to the
/// surroundings, everything further counts as unknown.
class PathFinder {
 public:
  using Kind = Surroundings::Entry::Kind;
  enum class Last { follow, keep };

  struct Found {
    std::string path;
    Kind kind = Kind::missing;
    bool through_symlink = false;
  };

  explicit PathFinder(const Surroundings& surroundings) : surroundings_(surroundings) {}

  /// Where `path` leads. `last` says what to do with a symlink in its last component.
  std::optional<Found> find(const Folder& from, std::string_view path, Last last = Last::follow);

  /// The place outside the view that an operand reaches from the workspace by ".." or a symlink. A place that
  /// does not exist counts only if the command `creates` it, and then its nearest existing folder is given.
  std::optional<std::string> escape(const Folder& from, const Field& operand, Last last, bool creates);

  /// Whether all that an operand names is ignored by Git, and so can be made again.
  bool is_disposable(const Folder& from, const Field& operand);
  bool is_too_large_to_keep(const Folder& from, const Field& operand);

  bool in_workspace(std::string_view path) const;

 private:
  bool may_ask(size_t cost);
  bool is_rebuildable(const std::string& path);

  const Surroundings& surroundings_;
  size_t questions_left_ = 8192;
};

}  // namespace cordon::policy
