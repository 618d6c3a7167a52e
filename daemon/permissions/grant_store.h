#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.h"
#include "base/error.h"
#include "base/file_lock.h"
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
  /// A client over HTTP does not say when it goes.
  static constexpr int64_t http_session_seconds = int64_t{24} * 3600;
  static constexpr int64_t longest_session_seconds = 30 * http_session_seconds;

  explicit GrantStore(const std::string& state_folder, std::function<int64_t()> now = unix_seconds_now);

  /// Oldest first.
  Result<std::vector<Record>> list();

  Result<Record> find(std::string_view id);

  /// The live record of a request that holds this one, or else a new pending one. Reason and ttl do not tell
  /// requests apart, and with the scope `session` neither does the subject.
  Result<Record> submit(const Request& request);

  struct Source {
    bool is_in_terminal = false;
    /// A prompt may be stale. Its yes then leaves what has been answered meanwhile as it is.
    bool only_if_pending = false;
  };
  /// A person's answer. A no denies a request, and revokes a grant. Nothing that an agent sends may lead
  /// here.
  Result<Record> answer(std::string_view id, const Decision& decision, Source source);
  /// For a call that has run without the answer.
  Result<> withdraw_requests_for(const Subject& subject);
  /// Ends all that was given to a token's holder, or waits for them.
  Result<> end_all_of(std::string_view caller);

  /// A number that stands for this object for as long as it lives. Grants for a session end with it.
  Result<int64_t> own_daemon();

  /// The grants that may apply to a call of `caller` in this daemon: those that last, and those for exactly
  /// this subject. Their own subjects and reasons are left out.
  Result<std::vector<Record>> grants_for(const Subject& subject, std::string_view caller);

  /// The same for `remote_write`, with those that last first.
  Result<std::vector<Record>> remote_grants(std::string_view caller);

  /// Uses up the `once` grants among these: all of them, or none and false if one has ended meanwhile.
  Result<bool> use_up(const std::vector<Record>& grants);

 private:
  bool is_alive(int64_t daemon) const;
  Result<std::vector<Record>> select(state::Transaction& transaction, std::string_view subject_columns,
                                     std::string_view condition,
                                     std::initializer_list<state::Parameter> parameters) const;
  Result<> remove_where(std::string_view condition, std::string_view parameter);
  Result<> make_room(state::Transaction& transaction) const;
  Result<> grant(Record& record, const Decision& decision) const;

  state::Database database_;
  std::function<int64_t()> now_;
  /// Each daemon that has asked for something locks one byte of it.
  std::string daemons_path_;
  std::mutex mutex_;
  FileLock own_lock_;
  std::atomic<int64_t> own_daemon_ = 0;
};

/// For whatever revokes a token. That must succeed whether or not this does, so a failure is only logged.
void end_grants_of(const std::string& state_folder, std::string_view caller);

}  // namespace cordon::permissions
