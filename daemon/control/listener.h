// The daemon's end of the control channel.

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "control/messages.h"
#include "sandbox/proxy/acceptor.h"

namespace cordon::control {

/// Destroying it removes the socket, and waits for the answers that are being made.
class Listener {
 public:
  /// Called on a thread for each question.
  using Answer = std::function<Result<boost::json::value>(const Question&)>;

  /// Makes the socket, which a confined daemon could not, and removes those of dead daemons. It creates no
  /// file.
  explicit Listener(std::string state_folder);
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  /// Names this daemon among all that have served the workspace.
  const std::string& name() const { return name_; }

  Result<> start(Answer answer);

 private:
  struct Shared;

  const std::string state_folder_;
  const std::string name_;
  Result<Fd> socket_;
  Fd folder_;
  std::shared_ptr<Shared> shared_;
  proxy::Acceptor acceptor_;
  std::unique_ptr<proxy::Acceptor::Service> service_;
};

}  // namespace cordon::control
