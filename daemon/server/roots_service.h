#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "server/session.h"

namespace cordon::server {

/// Serves a stdio client for which the operator named no workspace. On first need it opens the client's
/// single `file:` root, or else the current folder, and keeps that for good.
class RootsService final : public CatalogService {
 public:
  explicit RootsService(config::Values flags);

  void instructions(const protocol::ClientAbilities& client, std::function<void(std::string)> done) override;
  void call_tool(protocol::ToolCall call) override;

  /// After serving: the error, if the workspace that the client had or would have had is unusable.
  Result<> outcome();

 private:
  /// The service of the open workspace. `root` counts only where none is open yet.
  Result<protocol::Service*> open(const std::optional<std::string>& root);
  bool awaits_roots(const protocol::ClientAbilities& client);

  config::Values flags_;
  std::mutex mutex_;
  std::unique_ptr<Session> session_;
  std::optional<Error> failure_;
  bool changed_user_ = false;
  bool client_has_roots_ = false;
};

}  // namespace cordon::server
