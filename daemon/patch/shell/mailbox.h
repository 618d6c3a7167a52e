#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "base/fd.h"
#include "patch/engine.h"
#include "policy/permission.h"

namespace cordon::audit {
class Log;
}

namespace cordon::patch {

/// One cell's mail folder, and the thread that answers it.
///
/// A command makes a folder there with `patch`, `folder`, `claim` and the FIFO `status`, and writes "KEY
/// NAME" to the FIFO `requests`. It gets a file `answer`, and then its exit status. Commands control all of
/// it, so nothing here follows a symlink, waits for one of them, or writes into a file that was there before.
class Mailbox {
 public:
  static Result<std::shared_ptr<Mailbox>> open(const std::string& folder,
                                               const workspace::Workspace& workspace, Engine& engine,
                                               std::shared_ptr<audit::Log> audit);
  Mailbox(Fd folder, Fd requests, Fd stop, const workspace::Workspace& workspace, Engine& engine,
          std::shared_ptr<audit::Log> audit);
  /// Waits for a patch that is being applied.
  ~Mailbox();

  /// Gives a new key.
  std::string admit(policy::Permissions permissions);
  void dismiss(const std::string& key);

 private:
  void serve();
  void answer(std::string_view request);
  history::Applied apply_on_record(const std::string& key, int box);
  history::Applied apply(const std::string& key, int box, const Result<std::string>& text);

  Fd folder_;
  Fd requests_;
  Fd stop_;
  const workspace::Workspace& workspace_;
  Engine& engine_;
  std::shared_ptr<audit::Log> audit_;
  std::mutex mutex_;
  std::map<std::string, policy::Permissions> keys_;
  std::jthread thread_;
};

}  // namespace cordon::patch
