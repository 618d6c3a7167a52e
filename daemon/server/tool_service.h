#pragma once

#include <future>
#include <memory>
#include <mutex>
#include <span>

#include "audit/log.h"
#include "protocol/service.h"
#include "server/worker_pool.h"
#include "tools/tool.h"

namespace cordon::server {

/// The part of serving a catalog of tools that needs no workspace.
class CatalogService : public protocol::Service {
 public:
  explicit CatalogService(std::span<const tools::Tool> catalog);

  const protocol::ServerIdentity& identity() const final { return identity_; }
  const boost::json::array& tools() const final { return listing_; }
  bool has_tool(std::string_view name) const final { return find(name) != nullptr; }

 protected:
  static std::string_view usage_notes();
  const tools::Tool* find(std::string_view name) const;

 private:
  std::span<const tools::Tool> catalog_;
  protocol::ServerIdentity identity_;
  boost::json::array listing_;
};

/// Runs each call on a worker thread. Where the client can elicit, a call that lacks a permission asks for
/// it.
class ToolService final : public CatalogService {
 public:
  /// `audit`, if any, records every call.
  ToolService(tools::Engines& engines, std::span<const tools::Tool> catalog,
              std::shared_ptr<audit::Log> audit = nullptr);
  /// Waits for the calls that are on a worker.
  ~ToolService() override;

  void instructions(const protocol::ClientAbilities& client, std::function<void(std::string)> done) override;
  void call_tool(protocol::ToolCall call) override;

  /// Holds `work` back for a moment, so that it does not delay the answer to `initialize`. Call it once.
  void run_after_greeting(std::function<void()> work);

 private:
  void run(protocol::ToolCall call);
  void end_greeting();

  tools::Engines& engines_;
  std::shared_ptr<audit::Log> audit_;
  std::promise<void> greeted_;
  std::once_flag greeting_;
  WorkerPool workers_;
};

}  // namespace cordon::server
