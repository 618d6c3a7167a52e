// What the checks of a workspace's files share: a request, a report, and the means to gather findings on
// several threads. The checks only read, and take the patch lock themselves.

#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "base/error.h"
#include "ops/formats/finding.h"
#include "workspace/files/notes.h"
#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::verify {

/// Where one call reads.
struct Place {
  const workspace::Workspace& workspace;
  /// The checkout's folder, relative to the workspace and free of symlinks.
  std::string checkout = ".";
  workspace::ReadCheck read_check;
  std::stop_token cancelled;
};

/// A client's path from the checkout. A result's paths start from the workspace, and may be handed back too.
Result<workspace::Path> path_in_checkout(const Place& place, std::string_view given);

struct Request {
  /// Files, folders and globs, relative to the checkout. One that starts with "!" excludes.
  std::vector<std::string> patterns;
  size_t skip = 0;
  size_t max_findings = 200;
};

struct Report {
  size_t checked_files = 0;
  /// The page that was asked for, in order, out of `total_findings`.
  std::vector<formats::Finding> findings;
  size_t total_findings = 0;
  std::vector<std::string> warnings;
};

/// What was added, modified or deleted, relative to the workspace. A folder stands for all that it holds.
using ChangedPaths = std::set<std::string, std::less<>>;

Result<Report> check_yaml(const Place& place, const Request& request);

/// With `changed`, it checks those files, and in the others only the links that the change may have broken.
Result<Report> check_links(const Place& place, const Request& request,
                           const std::optional<ChangedPaths>& changed = std::nullopt);

/// Counts every finding of a call, and keeps only those that may be on its page. Safe to share between
/// threads.
class Tally {
 public:
  explicit Tally(const Request& request) : skip_(request.skip), end_(request.skip + request.max_findings) {}

  void add(formats::Finding finding);
  files::Notes& warnings() { return warnings_; }
  Report finish(size_t checked_files);

 private:
  void drop_later_pages();

  size_t skip_;
  size_t end_;
  std::mutex mutex_;
  std::vector<formats::Finding> kept_;
  size_t total_ = 0;
  files::Notes warnings_;
};

/// Each thread may hold a parser's whole allowance of memory.
inline constexpr size_t max_parsing_threads = 4;

/// Calls `work` with each index below `count`, on a few threads. It fails only if it is cancelled.
Result<> in_parallel(size_t count, const std::stop_token& cancelled, const std::function<void(size_t)>& work,
                     size_t max_threads = max_parsing_threads);

}  // namespace cordon::verify
