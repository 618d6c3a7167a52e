#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include <boost/json/object.hpp>

#include "audit/file.h"
#include "base/error.h"

namespace cordon::audit {

/// What both records of a call say about it. None of it is text that a client chose.
struct Subject {
  /// A name from the catalog.
  std::string tool;
  /// Empty where no token is needed.
  std::string caller;
  /// Whether a command made the call from inside the sandbox.
  bool from_command = false;
  /// Whether the call brings the answer to a question that it asked before.
  bool resumed = false;
};

struct Ending {
  /// "ok", "refused", "error", "cancelled", "asked" or "abandoned".
  std::string_view outcome;
  /// An error code's name, or empty.
  std::string error_code;
  /// Empty where there is no result.
  std::string result_digest;
};

/// `error` is null for a call that succeeded. One of the categories `permission` and `security` counts as
/// "refused".
Ending ending_of(const Error* error, std::string result_digest);

class Entry;

/// One stream of records. Safe to share between threads.
class Log : public std::enable_shared_from_this<Log> {
 public:
  /// `path` is absolute. Touches nothing yet.
  explicit Log(const std::string& path);

  /// Tries the file, so that a mistake stops the start and not the first call.
  Result<> open();

  /// Records a call's start. Where that fails the call must not run, and the error is the answer to give.
  Result<std::shared_ptr<Entry>> start(Subject subject, const boost::json::object& arguments);

 private:
  friend class Entry;

  /// Gives the record's sequence number. `call` is that of the call's start, or 0 for the start itself.
  Result<uint64_t> write(const Subject& subject, uint64_t call, const boost::json::object& fields);

  const std::string path_;
  const std::string stream_;
  std::mutex mutex_;
  File file_;
  uint64_t sequence_ = 0;
};

/// A call whose start is on record. Destroying it before its end records it as abandoned.
class Entry {
 public:
  Entry(std::shared_ptr<Log> log, Subject subject, uint64_t call);
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry();

  /// Only the first end counts. The work is done by now, so a failure to record it is only logged.
  void end(const Ending& ending);

 private:
  const std::shared_ptr<Log> log_;
  const Subject subject_;
  const uint64_t call_;
  const std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  std::atomic_flag ended_;
};

}  // namespace cordon::audit
