#pragma once

#include <memory>
#include <span>

#include "protocol/service.h"
#include "tools/tool.h"

namespace cordon::server {

/// Serves a catalog of tools, running each call on a worker thread.
class ToolService final : public protocol::Service {
 public:
  ToolService(tools::Engines& engines, std::span<const tools::Tool> catalog);
  /// Waits for the calls that are on a worker.
  ~ToolService() override;

  const protocol::ServerIdentity& identity() const override { return identity_; }
  const boost::json::array& tools() const override { return listing_; }
  bool has_tool(std::string_view name) const override { return find(name) != nullptr; }
  void instructions(std::function<void(std::string)> done) override;
  void call_tool(protocol::ToolCall call) override;

  void run_on_worker(std::function<void()> work);

 private:
  struct Workers;

  const tools::Tool* find(std::string_view name) const;
  void run(protocol::ToolCall call);

  tools::Engines& engines_;
  std::span<const tools::Tool> catalog_;
  protocol::ServerIdentity identity_;
  boost::json::array listing_;
  std::unique_ptr<Workers> workers_;
};

}  // namespace cordon::server
