#include "proxy.h"

#include <algorithm>

namespace cordon::proxy {
namespace {

constexpr std::chrono::seconds a_moment{1};
/// A program may be slow, or ask the person.
constexpr std::chrono::minutes programs_answer_lasts{5};
constexpr std::chrono::minutes default_branch_lasts{10};
constexpr size_t max_remembered = 4096;

template <class T>
Result<T> receive_value(int channel) {
  const sandbox::Packet packet = TRY(sandbox::receive_reply(channel));
  return sandbox::decode<T>(packet.bytes);
}

}  // namespace

Task<Result<sandbox::Packet>> Proxy::ask_daemon(Connection& connection, Question& question, int client) {
  question.owner = connection.owner();
  const Fd reply = or_fail(sandbox::send_question(daemon_.get(), sandbox::encode(question), client), 502);
  co_await connection.wait_readable(reply.get());
  co_return sandbox::receive_reply(reply.get());
}

Task<Result<sandbox::Packet>> Proxy::ask_monitor(Connection& connection, const Errand& errand, Fd& channel) {
  connection.lift_limit();
  channel = or_fail(sandbox::send_question(monitor_.get(), sandbox::encode(errand)), 502);
  co_await connection.wait_readable(channel.get());
  co_return sandbox::receive_reply(channel.get());
}

Task<> Proxy::tell(Connection& connection, std::string_view code, std::string_view evidence,
                   std::string_view fix) {
  Question question{.kind = Question::Kind::notice,
                    .notice = {std::string(code), std::string(evidence), std::string(fix)}};
  connection.lift_limit();
  co_await ask_daemon(connection, question);
}

Task<> Proxy::refuse(Connection& connection, int status, std::string_view code, std::string_view evidence,
                     std::string_view fix) {
  co_await tell(connection, code, evidence, fix);
  throw Failure(status, fmt::format("{} {}", evidence, fix));
}

Task<std::optional<Error>> Proxy::seek_leave(Connection& connection, Question& question, Stream& client) {
  connection.lift_limit();
  const auto reply = co_await ask_daemon(connection, question, client.fd());
  co_return reply ? std::nullopt : std::optional(reply.error());
}

void Proxy::note_use(const Connection& connection, Use use) const {
  use.caller = connection.admission().caller;
  const Question question{.kind = Question::Kind::use, .owner = connection.owner(), .use = std::move(use)};
  std::ignore = sandbox::send_packet(daemon_.get(), sandbox::encode(question));
}

std::vector<Credential> Proxy::credentials_for(const std::string& host) {
  if (std::string stamp = stamp_of(plan_.credentials_file); stamp != stamp_) {
    // The monitor only reads a file for this, so the loop can wait. The daemon reports a file that is
    // damaged.
    const Fd reply =
        or_fail(sandbox::send_question(monitor_.get(), sandbox::encode(Errand{Errand::Kind::list})), 502);
    auto listed = receive_value<std::vector<Credential>>(reply.get());
    if (listed || listed.error().code == Code::invalid_argument) stamp_ = std::move(stamp);
    credentials_ = std::move(listed).value_or(plan_.more_credentials);
    secrets_.clear();
  }
  std::vector<Credential> found;
  std::ranges::copy_if(credentials_, std::back_inserter(found), [&](const Credential& one) {
    return std::ranges::count(one.hosts, host, &Destination::host) > 0;
  });
  return found;
}

Task<Result<Secret>> Proxy::secret_of(Connection& connection, const Credential& credential,
                                      const Destination& host, bool was_refused) {
  const bool is_from_git = credential.source.kind == Source::Kind::git;
  std::shared_ptr<Fetch>& kept = secrets_[sandbox::encode(credential) + (is_from_git ? host.text() : "")];
  const bool is_slow = is_from_git || credential.source.kind == Source::Kind::command;
  const bool lasts = kept && kept->secret && *kept->secret && is_slow && !was_refused;
  if (!kept || (kept->secret && Clock::now() - kept->time > (lasts ? programs_answer_lasts : a_moment))) {
    const Errand errand{.kind = Errand::Kind::fetch_secret, .credential = credential, .host = host};
    Fd reply = or_fail(sandbox::send_question(monitor_.get(), sandbox::encode(errand)), 502);
    kept = std::make_shared<Fetch>();
    kept->reply = std::move(reply);
  }
  // Connections that need it at the same time share one answer.
  const std::shared_ptr<Fetch> fetch = kept;
  connection.lift_limit();
  if (!fetch->secret) co_await connection.wait_readable(fetch->reply.get());
  if (!fetch->secret) {
    fetch->secret = receive_value<Secret>(fetch->reply.get());
    fetch->time = Clock::now();
  }
  co_return *fetch->secret;
}

void Proxy::note_repository(std::string url) {
  if (repositories_.size() >= max_remembered) repositories_.clear();
  repositories_.insert(std::move(url));
}

std::string Proxy::next_step_for(const Credential& credential) const {
  if (std::ranges::count(plan_.more_credentials, credential) > 0) return "to launch the client again.";
  return fmt::format("to check it with `cordon credentials test {}`.", credential.name);
}

std::optional<std::string> Proxy::default_branch_of(const std::string& remote) const {
  const auto found = default_branches_.find(remote);
  if (found == default_branches_.end() || Clock::now() - found->second.second > default_branch_lasts)
    return std::nullopt;
  return found->second.first;
}

void Proxy::note_default_branch(const std::string& remote, std::string ref) {
  if (default_branches_.size() >= max_remembered) default_branches_.clear();
  default_branches_[remote] = {std::move(ref), Clock::now()};
}

}  // namespace cordon::proxy
