// Receives the patches that commands send with the shell's `apply_patch`, through the folder that they see as
// $CORDON_PATCH_MAIL.
//
// A command makes a folder there with the files `patch`, `folder` and `claim` and the FIFO `status`, and
// writes "KEY NAME" to the FIFO `requests`. It gets a file `answer`, and then its exit status through
// `status`. Commands control all of it, so nothing here follows a symlink, waits for a command, or writes
// into an existing file.

#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "base/fd.h"
#include "patch/apply.h"
#include "policy/permission.h"

namespace cordon::audit {
class Log;
}

namespace cordon::patch {

/// One cell's request folder, and the thread that serves it.
class Listener {
 public:
  static Result<std::shared_ptr<Listener>> open(const std::string& folder, const history::History& history,
                                                std::shared_ptr<audit::Log> audit);
  Listener(Fd folder, Fd requests, Fd stop, const history::History& history,
           std::shared_ptr<audit::Log> audit);
  /// Waits for a patch that is being applied.
  ~Listener();

  /// The key lets whoever sends it patch with these permissions, until it is revoked.
  std::string issue_key(policy::Permissions permissions, std::string caller);
  void revoke_key(const std::string& key);

 private:
  void serve();
  void answer(std::string_view request);
  Applied apply_audited(const std::string& key, int request_folder, int status);
  Applied apply(const std::string& key, int request_folder, int status, const Result<std::string>& text);

  Fd folder_;
  Fd requests_;
  Fd stop_;
  const history::History& history_;
  std::shared_ptr<audit::Log> audit_;
  std::mutex mutex_;
  struct Sender {
    policy::Permissions permissions;
    std::string caller;
    /// Cancels a patch that is still waiting when the key is revoked.
    std::stop_source revoked;
  };
  std::map<std::string, Sender> keys_;
  std::jthread thread_;
};

}  // namespace cordon::patch
