// What entries changed, as a list of files or as a diff.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "history/commit/report.h"
#include "history/store/store.h"

namespace cordon::history {

/// For each file that was moved, where it was at first.
using Moves = std::map<std::string, std::string>;

/// The files that these patches moved. They are given oldest first.
Result<Moves> moves_in(std::span<const Entry> entries);

/// Each `.git` is listed as one file, and then its first few refs. Lines are counted unless there are
/// hundreds of files.
std::vector<FileReport> report_files(std::span<const PathChange> changes, const Moves& moves,
                                     Contents& contents);

Result<Report> report_of(const Entry& entry, Store& store);

/// Whether `path` is one of `paths` or lies below one. No paths stand for all.
bool is_selected(std::string_view path, std::span<const std::string> paths);

struct DiffOptions {
  /// Names start from this folder, and nothing outside it is shown.
  std::string base = ".";
  std::vector<std::string> paths;
  /// Files to leave out. Where it is set, so are Git's refs.
  std::function<bool(const std::string& path)> hides;
  /// May be empty. It hears of each file in which what something else changed cannot be told apart.
  std::function<void(const std::string& path)> on_mixed;
};

/// What the entries did together, in Git's format, with a line for each ref that moved. They are given oldest
/// first. What anything else changed between them is left out wherever it can be told apart.
Result<> write_diff(std::span<const Entry> entries, const DiffOptions& options, Store& store,
                    const Sink& sink);

}  // namespace cordon::history
