#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>

#include "audit/log.h"
#include "protocol/service.h"
#include "server/undo_notices.h"
#include "server/witness.h"
#include "server/workers.h"
#include "tools/declare/tool.h"

// Joins the tools to the protocol. This is where a typed result becomes JSON, and where a call is audited.
namespace cordon::server {

/// Ends a call, with an outcome or with a question to the client. It may be used from any thread.
class Reply {
 public:
  /// Takes the functions that answer out of `call`.
  explicit Reply(protocol::ToolCall& call);

  /// Records the call's start, and later its end. After an error the call must not run.
  Result<> record_in(audit::Log& log, const protocol::ToolCall& call);

  /// Has the call's end go to the activity log, and gives what will be logged.
  Witness::OpenCall& show_to(std::shared_ptr<Witness> witness, const protocol::ToolCall& call);

  /// Only the first outcome counts.
  void send(const tools::Outcome<>& outcome);
  bool can_ask() const { return ask_ != nullptr; }
  void ask(protocol::Question question);

 private:
  std::function<void(boost::json::object)> respond_;
  std::function<void(const Error&)> fail_;
  std::function<void(protocol::Question)> ask_;
  std::stop_token cancelled_;
  bool takes_only_content_;
  std::shared_ptr<audit::Entry> entry_;
  std::shared_ptr<Witness> witness_;
  Witness::OpenCall seen_;
  std::atomic_flag ended_;
};

/// The part of serving a catalog of tools that needs no workspace.
class CatalogService : public protocol::Service {
 public:
  explicit CatalogService(const tools::Toolset& toolset);

  const protocol::ServerIdentity& identity() const final { return identity_; }
  const boost::json::array& tools() const final { return listing_; }
  bool has_tool(std::string_view name) const final;

 protected:
  const tools::Toolset& toolset() const { return toolset_; }
  /// A tool, or a handler of resources.
  const tools::Tool* find(std::string_view name) const;

 private:
  const tools::Toolset& toolset_;
  protocol::ResourceOutline resources_;
  protocol::ServerIdentity identity_;
  boost::json::array listing_;
};

/// Runs each call on a worker thread. Where the client can elicit, a call that lacks a permission asks for
/// it.
class ToolService final : public CatalogService {
 public:
  /// `workers` must finish before this is destroyed. `audit`, if any, records every call.
  ToolService(tools::Engines& engines, const tools::Toolset& toolset, Workers& workers,
              std::shared_ptr<audit::Log> audit, std::shared_ptr<Witness> witness);

  void instructions(const protocol::ClientAbilities& client, std::function<void(std::string)> done) override;
  void call_tool(protocol::ToolCall call) override;
  void on_stopping() override;

  /// Holds `work` back for a moment, so that it does not delay the answer to `initialize`. Call it once.
  void run_after_greeting(std::function<void()> work);

 private:
  void run(protocol::ToolCall call, std::chrono::steady_clock::time_point arrival);
  void end_greeting();

  tools::Engines& engines_;
  Workers& workers_;
  std::shared_ptr<audit::Log> audit_;
  std::shared_ptr<Witness> witness_;
  std::shared_ptr<UndoNotices> notices_;
  std::promise<void> greeted_;
  std::once_flag greeting_;
};

}  // namespace cordon::server
