#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/session.h"

// Takes the workspace from the client, for a server that was started without one.
namespace cordon::server {

/// Serves a stdio client for which the operator named no workspace. On first need it opens the client's
/// single `file:` root, or else the current folder, and keeps that for good.
class RootsService final : public CatalogService {
 public:
  /// `audit_log`, unless empty, records the calls that fail for want of a workspace.
  RootsService(settings::Values flags, const tools::Toolset& toolset, const std::string& audit_log);

  void instructions(const protocol::ClientAbilities& client, std::function<void(std::string)> done) override;
  void call_tool(protocol::ToolCall call) override;
  void on_stopping() override;

  /// After serving: the error, if the workspace that the client had or would have had is unusable.
  Result<> outcome();

 private:
  /// The service of the open workspace. `root` counts only where none is open yet.
  Result<protocol::Service*> open(const std::optional<std::string>& root);
  void refuse(protocol::ToolCall call, const Error& cause);
  bool awaits_roots(const protocol::ClientAbilities& client);

  settings::Values flags_;
  std::shared_ptr<audit::Log> audit_;
  std::mutex mutex_;
  std::unique_ptr<Session> session_;
  std::optional<Error> failure_;
  /// Whether the last try got as far as a usable folder, which may hold the audit log.
  bool found_workspace_ = false;
  bool changed_user_ = false;
  bool client_has_roots_ = false;
};

}  // namespace cordon::server
