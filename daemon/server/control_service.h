// Answers the questions that come over the control channel.

#pragma once

#include <mutex>
#include <string>

#include "control/messages.h"
#include "server/runtime.h"
#include "server/witness.h"

namespace cordon::server {

/// Thread-safe.
class ControlService {
 public:
  /// The arguments must outlive it.
  ControlService(Runtime& runtime, Witness& witness, std::string_view toolset);

  Result<boost::json::value> answer(const control::Question& question);

  /// For an HTTP server, once it listens.
  void set_url(std::string url);
  /// For `cordon launch`, which serves no tools and runs this one command.
  void set_launched(control::RunningCommand client);

 private:
  control::Status status();
  Result<> change_bridge(const control::Question& question);

  Runtime& runtime_;
  Witness& witness_;
  std::mutex mutex_;
  /// The part that does not change.
  control::Status outline_;
};

}  // namespace cordon::server
