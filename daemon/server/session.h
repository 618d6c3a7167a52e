#pragma once

#include <memory>

#include "server/runtime.h"
#include "server/tool_service.h"

namespace cordon::server {

/// One workspace being served: its engines, and the coding tools on top of them.
class Session {
 public:
  /// Recovers an interrupted patch, and starts preparing the sandbox.
  static Result<std::unique_ptr<Session>> start(Setup setup);

  const Setup& setup() const { return setup_; }
  tools::Engines& engines() const { return runtime_->engines(); }
  protocol::Service& service() { return *service_; }

 private:
  explicit Session(Setup setup) : setup_(std::move(setup)) {}

  Setup setup_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<ToolService> service_;
};

}  // namespace cordon::server
