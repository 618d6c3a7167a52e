#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>

#include "base/error.h"
#include "workspace/files/entry.h"
#include "workspace/files/notes.h"
#include "workspace/root/workspace.h"

namespace cordon::files {

inline constexpr size_t max_walk_threads = 8;

struct WalkPlan {
  /// A folder, by its resolved path from the workspace. If Git ignores it, naming it includes what is
  /// ignored.
  std::string start;
  /// 1 visits only what `start` itself holds.
  size_t max_depth = std::numeric_limits<size_t>::max();
  bool include_ignored = false;
  /// Asked just before a folder is entered, so it may narrow as the walk goes on.
  std::function<bool(const Entry&)> wants;
  /// `batch` is some of what `folder` holds, in order, wanted or not. Entries other than folders may be moved
  /// from. Calls with the same `thread`, below max_walk_threads, never overlap.
  std::function<void(size_t thread, int folder, std::span<Entry> batch)> visit;
};

struct Walked {
  bool skipped_ignored = false;
};

/// Visits what lies below a folder, on several threads, roughly in the order of the keys. It follows no
/// symlink and never shows Git's data. A folder that cannot be read leaves a note.
Result<Walked> walk(const workspace::Workspace& workspace, const WalkPlan& plan, Notes& notes,
                    const std::stop_token& cancelled);

/// Tells the client that a walk includes what Git ignores, because it starts in an ignored folder.
void note_ignored_start(std::string_view start, Notes& notes);

std::unexpected<Error> cancelled_error();

}  // namespace cordon::files
