#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "control/listener.h"
#include "server/control_service.h"
#include "server/runtime.h"
#include "server/tool_service.h"

// Puts together the engines, the workers and the toolsets of one workspace.
namespace cordon::server {

const tools::Toolset& toolset_for(settings::Toolset choice);

/// One workspace being served: its engines, and the toolsets on top of them.
class Session {
 public:
  /// Confines this process to its DaemonPaths and `path_rules`, recovers an interrupted patch, and starts
  /// preparing the sandbox.
  static Result<std::unique_ptr<Session>> start(Setup setup, std::vector<sandbox::PathRule> path_rules = {});

  const Setup& setup() const { return setup_; }
  tools::Engines& engines() const { return runtime_->engines(); }
  ControlService& control() const { return *control_; }
  const Metrics& metrics() const { return witness_->metrics(); }
  /// The toolset that the settings choose.
  protocol::Service& service() {
    return *services_.at(std::string(toolset_for(setup_.settings.toolset).name));
  }
  /// Every toolset, by name. On stdio, only the chosen one.
  std::map<std::string, protocol::Service*> services() const;

 private:
  explicit Session(Setup setup) : setup_(std::move(setup)) {}

  Setup setup_;
  std::shared_ptr<Witness> witness_;
  std::unique_ptr<Runtime> runtime_;
  std::unique_ptr<ControlService> control_;
  std::optional<control::Listener> listener_;
  std::map<std::string, std::unique_ptr<ToolService>> services_;
  /// Last, so that running calls end before what they use.
  std::optional<Workers> workers_;
};

}  // namespace cordon::server
