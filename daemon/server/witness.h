// Notes what a daemon's clients do, for the person who looks on.

#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "activity/log.h"
#include "commands/running/types.h"
#include "control/messages.h"
#include "protocol/service.h"
#include "server/metrics.h"
#include "server/setup.h"
#include "tools/declare/outcome.h"

namespace cordon::server {

/// Turns calls and commands into events of the activity log and into metrics, and remembers the clients.
/// Thread-safe.
class Witness final : public commands::Observer {
 public:
  /// `daemon` is the name of its control socket.
  Witness(const Setup& setup, std::string daemon);

  void note_client(const std::string& name, const std::string& caller, bool is_call);
  /// The last few, with the latest first.
  std::vector<control::Client> clients() const;

  /// A call on its way. Its subject is taken early, since the arguments do not last.
  struct OpenCall {
    activity::Event event;
    std::vector<std::string> secrets;
    /// Whether a success is logged. That of a poll is not, and a command has events of its own.
    bool is_news = true;
    std::chrono::steady_clock::time_point arrival = std::chrono::steady_clock::now();

    void take_subject(const boost::json::object& arguments);
  };
  OpenCall begin(const protocol::ToolCall& call);
  void end(OpenCall call, const tools::Outcome<>& outcome, bool is_cancelled);
  void end_with_question(OpenCall call);

  void started(const std::string& id, const permissions::Command& command) override;
  void ended(const std::string& id, const commands::Summary& summary) override;

  void flush() { log_.flush(); }
  const Metrics& metrics() const { return metrics_; }

 private:
  void count(const OpenCall& call);

  activity::Log log_;
  Metrics metrics_;
  mutable std::mutex mutex_;
  std::vector<control::Client> clients_;
  /// By command id.
  std::map<std::string, OpenCall> running_;
};

}  // namespace cordon::server
