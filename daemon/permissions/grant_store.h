#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/state/database.h"
#include "permissions/request.h"

// Where requests and grants are kept.
namespace cordon::permissions {

/// A workspace's requests and grants, shared by its daemons and the command line. Thread-safe.
/// What has expired or been used is gone.
class GrantStore {
 public:
  static constexpr int64_t max_pending = 32;
  /// How long a request waits for a person, and how long a refusal answers the same request.
  static constexpr int64_t pending_seconds = 3600;
  static constexpr int64_t refusal_seconds = 600;

  explicit GrantStore(const std::string& state_folder, std::function<int64_t()> now = unix_seconds_now);

  /// Oldest first.
  Result<std::vector<Record>> list();

  Result<Record> find(std::string_view id);

  /// The live record of an equal request, or else a new pending one. Reason and ttl do not tell requests
  /// apart, and with scope `session` neither does the subject.
  Result<Record> submit(const Request& request);

  /// A person's yes. Nothing that an agent sends may lead here. Approving a grant again changes only
  /// `writable`.
  Result<Record> approve(std::string_view id, bool writable);
  /// A yes to a prompt, which may be stale: what has been answered meanwhile stays as it is. `writable`
  /// counts only for a request with a path.
  Result<Record> approve_if_pending(std::string_view id, bool writable);
  /// A person's no: it denies a request, and revokes a grant.
  Result<Record> refuse(std::string_view id);

  /// The grants that apply to a call: those of scope `session`, and those for exactly this subject.
  /// Their own subjects and reasons are left out.
  Result<std::vector<Record>> grants_for(const Subject& subject);

  /// Uses up the `once` grants among these: all of them, or none and false if one has ended meanwhile.
  Result<bool> use_up(const std::vector<Record>& grants);

 private:
  Result<Record> decide(std::string_view id, const std::function<Result<>(Record&)>& change);

  state::Database database_;
  std::function<int64_t()> now_;
};

}  // namespace cordon::permissions
