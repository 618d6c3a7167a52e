#include "server/roots_service.h"

#include <unistd.h>

#include "base/log.h"

namespace cordon::server {
namespace {

constexpr std::string_view roots_memo = "roots";
/// A program answers this question, not a person.
constexpr std::chrono::seconds roots_time_limit{10};

}  // namespace

RootsService::RootsService(settings::Values flags, const tools::Toolset& toolset,
                           const std::string& audit_log)
    : CatalogService(toolset),
      flags_(std::move(flags)),
      audit_(audit_log.empty() ? nullptr : std::make_shared<audit::Log>(audit_log)) {}

bool RootsService::awaits_roots(const protocol::ClientAbilities& client) {
  const std::lock_guard lock(mutex_);
  client_has_roots_ |= client.roots;
  return client.roots && !session_;
}

// No worker exists until this has succeeded. The transport's threads do, but the C library changes the user
// of every thread at once, and none of them reads the environment that set_up() rewrites.
Result<protocol::Service*> RootsService::open(const std::optional<std::string>& root) {
  const std::lock_guard lock(mutex_);
  if (session_) return &session_->service();
  // A second try would read the new user's configuration in place of the operator's.
  if (failure_ && changed_user_) return std::unexpected(*failure_);

  settings::Values flags = flags_;
  if (root) flags["workspace"] = {*root};
  const uid_t user = ::geteuid();
  auto setup = set_up(flags);
  found_workspace_ = setup.has_value();
  auto session = setup ? Session::start(std::move(*setup)) : std::unexpected(setup.error());
  changed_user_ = ::geteuid() != user;
  if (!session) {
    failure_ = session.error();
    return std::unexpected(session.error());
  }
  failure_.reset();
  session_ = std::move(*session);
  if (root) log::info("serving {}, the client's root", session_->setup().workspace.path());
  return &session_->service();
}

void RootsService::instructions(const protocol::ClientAbilities& client,
                                std::function<void(std::string)> done) {
  // Neither era lets a server ask for roots before it has given its instructions.
  if (awaits_roots(client)) {
    return done(fmt::format("{}\n\nFirst read the workspace's AGENTS.md and CLAUDE.md, if it has them.",
                            toolset().usage));
  }
  const auto service = open(std::nullopt);
  if (service) return (*service)->instructions(client, std::move(done));
  log::error("{}", service.error().message);
  done(fmt::format("Cordon has no workspace, so every tool will fail. {}", service.error().message));
}

void RootsService::call_tool(protocol::ToolCall call) {
  std::optional<std::string> root;
  if (call.answer && call.answer->memo == roots_memo) {
    if (call.answer->result) root = protocol::single_file_root(*call.answer->result);
    call.answer.reset();
  } else if (awaits_roots(call.client)) {
    // A modern `resources/list` cannot ask for roots. It must not settle the workspace either, so it gets
    // only the fixed resources.
    if (!call.ask) return call.respond({});
    return call.ask(
        {.method = "roots/list", .memo = std::string(roots_memo), .time_limit = roots_time_limit});
  }
  const auto service = open(root);
  if (service) return (*service)->call_tool(std::move(call));
  refuse(std::move(call), service.error());
}

void RootsService::on_stopping() {
  const std::lock_guard lock(mutex_);
  if (session_) session_->service().on_stopping();
}

void RootsService::refuse(protocol::ToolCall call, const Error& cause) {
  Reply reply(call);
  // The call fails either way, and the log itself reports a record that it loses.
  if (const std::lock_guard lock(mutex_); audit_ && !found_workspace_)
    std::ignore = reply.record_in(*audit_, call);
  reply.send(
      fail(cause.code,
           "Cordon has no workspace. {} Ask the user to open one project folder in the client, or to start "
           "Cordon with --workspace DIR.",
           cause.message));
}

Result<> RootsService::outcome() {
  if (failure_) return std::unexpected(*failure_);
  if (!client_has_roots_) TRY(open(std::nullopt));
  return {};
}

}  // namespace cordon::server
