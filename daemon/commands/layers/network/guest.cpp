#include "commands/layers/network/guest.h"

#include <algorithm>

#include "commands/layers/network/ports.h"
#include "sandbox/proxy/route.h"

namespace cordon::network {
namespace {

constexpr size_t max_kept_things = 384;

}  // namespace

Guest::Guest(RemoteWrites& writes, Terms terms)
    : writes_(writes), terms_(std::move(terms)), notices_(rules().granted) {}

void Guest::open(const std::shared_ptr<ProxyClient>& proxy) {
  const auto answerer = [weak = weak_from_this()](const proxy::Question& question, int client,
                                                  int asker) -> Result<sandbox::Packet> {
    const auto guest = weak.lock();
    if (!guest) return fail(Code::command_closed, "the command has ended.");
    return guest->answer(question, client, asker);
  };
  connections_ = std::make_unique<Connections>(proxy, answerer);
}

void Guest::name_command(const std::shared_ptr<const sandbox::Handle>& command) {
  if (!std::exchange(is_named_, true)) naming_.set_value(command);
}

void Guest::close() {
  name_command(nullptr);
  closing_.request_stop();
  std::set<std::shared_ptr<void>> kept;
  {
    const std::scoped_lock lock(mutex_);
    connections_.reset();
    kept.swap(kept_);
  }
  const std::scoped_lock lock(answering_);
  is_closed_ = true;
}

bool Guest::holds(int client, int stop) const {
  const auto command = command_.get().lock();
  return command && command->is_peer_of(client, stop);
}

void Guest::attend(int client, int stop) {
  proxy::Admission admission = terms_.admission;
  admission.is_foreign = terms_.is_private && !holds(client, stop);
  hand_over(client, std::move(admission));
}

void Guest::attend_direct(int client, const policy::Destination& destination) {
  proxy::Admission admission = terms_.admission;
  admission.direct = destination;
  hand_over(client, std::move(admission));
}

void Guest::hand_over(int client, proxy::Admission admission) {
  const std::scoped_lock lock(mutex_);
  const Result<> served = connections_ ? connections_->serve(client, std::move(admission)) : Result<>();
  if (!served)
    notices_.add({"PROXY_FAILED", "error", served.error().message,
                  "Run the command again. If this stays, tell the user."});
}

bool Guest::keep(std::shared_ptr<void> thing) {
  const std::scoped_lock lock(mutex_);
  if (!connections_ || (kept_.size() >= max_kept_things && !kept_.contains(thing))) return false;
  kept_.insert(std::move(thing));
  return true;
}

void Guest::note_blocked(const policy::Destination& destination) {
  notices_.add_host(destination.host, std::ranges::count(terms_.closed_registries, destination) > 0);
}

/// ssh checks the server against known_hosts, so the user has named it, wherever its address lies.
Result<> Guest::check_ssh_server(policy::Destination server, const std::string& remote) {
  if (policy::is_loopback(server.host) && !rules().is_unfiltered && !writes_.is_users_remote(remote))
    return fail(Code::not_found, "{} is the sandbox's own loopback.", server.host);
  policy::EgressRules widened = rules();
  widened.users_own.push_back(server);
  const policy::HostVerdict verdict = policy::judge_host(widened, server);
  if (verdict == policy::HostVerdict::allowed) return {};
  if (verdict == policy::HostVerdict::needs_grant) {
    note_blocked(server);
    return fail(Code::permission_required, "this command has no network permission for {}.", server.host);
  }
  const proxy::NoRoute refusal = proxy::left_to_the_operator(server.host);
  notices_.add({"HOST_NOT_ALLOWED", "error", refusal.evidence, refusal.fix});
  return fail(Code::permission_denied, "{} {}", refusal.evidence, refusal.fix);
}

Result<sandbox::Packet> Guest::answer(const proxy::Question& question, int client, int asker) {
  using enum proxy::Question::Kind;
  const std::shared_lock answering(answering_);
  if (is_closed_) return fail(Code::command_closed, "the command has ended.");
  const proxy::Notice& told = question.notice;
  sandbox::Packet reply;
  if (question.kind == notice)
    notices_.add(
        {told.code, told.code == "LOOPBACK_IS_PRIVATE" ? "warning" : "error", told.evidence, told.fix});
  if (question.kind == blocked) note_blocked(question.destination);
  if (question.kind == is_own_port)
    reply.bytes = sandbox::encode(is_cordons_port(question.destination.port, terms_.cordon_port));
  if (const auto cell = terms_.cell.lock(); cell && question.kind == socket_inside) {
    Fd socket = TRY(cell->open_socket({question.family}));
    reply.fds.push_back(std::move(socket));
  }
  if (question.kind != may_act && question.kind != may_sign) return reply;

  if (!holds(client, asker)) return fail(Code::permission_denied, "{}", proxy::foreign_connection);
  if (question.kind == may_sign && !terms_.may_sign)
    return fail(Code::permission_denied, "only the git that Cordon runs for this repository can sign.");
  std::vector<policy::RemoteAction> actions = question.actions;
  if (!question.destination.host.empty()) TRY(check_ssh_server(question.destination, actions.at(0).place));
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(actions, [&](const policy::RemoteAction& action) {
      return std::ranges::any_of(
          allowed_, [&](const policy::RemoteAction& earlier) { return policy::covers(earlier, action); });
    });
  }
  if (const auto refusal =
          writes_.refusal_of(terms_.writer, actions, question.body, {asker, closing_.get_token()})) {
    notices_.add(*refusal);
    return fail(Code::permission_denied, "{} {}", refusal->evidence, refusal->suggested_fix);
  }
  const std::scoped_lock lock(mutex_);
  std::ranges::copy_if(actions, std::back_inserter(allowed_), policy::comes_in_series);
  return reply;
}

}  // namespace cordon::network
