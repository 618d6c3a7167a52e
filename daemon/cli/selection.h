// Which entries and paths a person means: `[ID] [--since ID|TIME] [-- PATH...]`.
#pragma once

#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include "history/history.h"

namespace cordon::cli {

/// As they were typed.
struct SelectionWords {
  /// An id, if the first is a number, and then paths.
  std::vector<std::string> words;
  std::string since;
};

void add_selection_options(CLI::App& app, SelectionWords& typed, bool has_since = true);

struct Selected {
  history::Selection entries;
  /// From the workspace.
  std::vector<std::string> paths;
};

/// `after_dashes` are all paths. A relative one starts from the current folder, if that is in the workspace.
Result<Selected> read_selection(const SelectionWords& typed, const std::vector<std::string>& after_dashes,
                                const workspace::Workspace& workspace);

/// In Unix seconds. It takes an age such as "10m" or "2 hours ago", a local "14:30", "2026-01-31" or
/// "2026-01-31 14:30", and RFC 3339.
std::optional<int64_t> parse_moment(std::string_view text, int64_t now);

}  // namespace cordon::cli
