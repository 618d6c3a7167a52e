#include "git_services.h"

#include <unistd.h>

#include "base/io.h"
#include "base/text.h"
#include "sandbox/proxy/formats/git.h"
#include "sandbox/proxy/shim_format.h"

namespace cordon::proxy {
namespace {

constexpr size_t max_object_bytes = 8 * mib;
constexpr std::string_view ssh_credential = "ssh";

/// A run of the user's ssh, which ends with this.
struct Login {
  Fd channel;
  Fd errors;
  std::unique_ptr<Stream> stream;
};

Errand errand_from(const Head& head) {
  const std::string login = head.get(shim::login_field);
  const std::string command = head.get(shim::command_field);
  const size_t at = login.rfind('@');
  const size_t space = command.find(' ');
  Errand errand{.kind = Errand::Kind::start_ssh,
                .remote = {.user = at == std::string::npos ? "" : login.substr(0, at),
                           .server = {policy::parse_host(login.substr(at + 1)).value_or(""),
                                      parse_integer<uint16_t>(head.get(shim::port_field)).value_or(0)}},
                .is_push = command.starts_with("git-receive-pack '"),
                .wants_protocol_2 = head.get(shim::protocol_field).contains("version=2")};
  if ((errand.is_push || command.starts_with("git-upload-pack '")) && command.ends_with('\'') &&
      command.size() > space + 2)
    errand.remote.path = command.substr(space + 2, command.size() - space - 3);
  if (!errand.remote.is_well_formed())
    throw Failure(400, "only git's fetch and push can use the user's ssh keys, for a plain address.");
  return errand;
}

/// Waits for the remote's first words. The stream's `input` is empty if ssh has failed.
Task<Login> log_in(Proxy& proxy, Connection& connection, const Errand& errand) {
  Login login;
  auto reply = co_await proxy.ask_monitor(connection, errand, login.channel);
  sandbox::Packet packet = or_fail(std::move(reply), 502);
  login.stream = std::make_unique<Stream>(connection, std::move(packet.fds.at(0)));
  login.errors = std::move(packet.fds.at(1));
  co_await login.stream->fill();
  co_return login;
}

std::string last_words(const Login& login) {
  ::lseek(login.errors.get(), 0, SEEK_SET);
  const std::string errors = read_all(login.errors.get(), mib).value_or("");
  return visible(replaced(replaced(utf8_suffix(trim(errors), 400), "\r", ""), "\n", " "));
}

Task<> learn_default_branch(Proxy& proxy, Connection& connection, const Errand& pushing) {
  const Errand errand{.kind = Errand::Kind::start_ssh, .remote = pushing.remote};
  const Login login = co_await log_in(proxy, connection, errand);
  auto branch = parse_default_branch(login.stream->input);
  for (bool has_more = true; has_more && branch && !*branch;
       branch = parse_default_branch(login.stream->input))
    has_more = co_await login.stream->fill();
  if (branch && *branch) proxy.note_default_branch(errand.remote.text(), **branch);
}

/// The client's side of a push. Nothing goes on before its refs have been judged.
Task<> send_push(Proxy& proxy, Connection& connection, Stream& client, Stream& server, const Errand& errand) {
  auto push = parse_push(client.input);
  for (; push && !*push; push = parse_push(client.input)) co_await client.fill_or_fail();
  if (!push)
    co_await proxy.refuse(connection, 0, "REMOTE_WRITE_BLOCKED", push.error(), "Push in the plain way.");
  const std::string remote = errand.remote.text();
  std::optional<Error> refusal;
  if (!(*push)->updates.empty()) {
    if (!proxy.default_branch_of(remote)) co_await learn_default_branch(proxy, connection, errand);
    Question question{.kind = Question::Kind::may_act,
                      .actions = actions_of(**push, remote, proxy.default_branch_of(remote))};
    refusal = co_await proxy.seek_leave(connection, question, client);
    std::string subject = "push " + remote;
    for (const Push::Update& update : (*push)->updates) subject += " " + update.ref;
    proxy.note_use(connection, {std::string(ssh_credential), subject, refusal ? "refused" : "ok"});
  }
  if (!refusal) co_return co_await copy(client, server);

  const std::string rejection = push_rejection(**push, refusal->message);
  co_await client.write(rejection);
  // As from a client that has nothing to push.
  co_await server.write("0000");
  server.finish_writing();
  for (bool has_more = true; has_more; has_more = co_await client.fill()) client.input.clear();
}

}  // namespace

Task<> serve_ssh(Proxy& proxy, Connection& connection, Stream& client, const Head& head) {
  const Errand errand = errand_from(head);
  const std::string remote = errand.remote.text();
  Question question{.kind = Question::Kind::may_act, .destination = errand.remote.server};
  question.actions.push_back({.kind = policy::RemoteAction::Kind::ssh_login, .place = remote});
  const auto refusal = co_await proxy.seek_leave(connection, question, client);
  if (refusal)
    throw Failure(refusal->code == Code::not_found ? shim::run_it_yourself : 403, refusal->message);

  const Login login = co_await log_in(proxy, connection, errand);
  Stream& server = *login.stream;
  proxy.note_use(connection,
                 {std::string(ssh_credential), "read " + remote, server.input.empty() ? "error" : "ok"});
  if (server.input.empty()) {
    const std::string evidence = fmt::format("ssh to {} failed: {}", remote, last_words(login));
    co_await proxy.refuse(
        connection, 502, "SSH_FAILED", evidence,
        "Cordon runs the user's ssh outside the sandbox, where it cannot ask them anything. Ask them to make "
        "`git "
        "ls-remote` work there with no question: the host in known_hosts, and the key in their agent.");
  }
  co_await client.write("HTTP/1.1 200 OK\r\n\r\n");
  Task<> sending =
      errand.is_push ? send_push(proxy, connection, client, server, errand) : copy(client, server);
  // The remote's hooks may take long.
  co_await relay(connection, std::move(sending), copy(server, client), Clock::duration::zero());
}

Task<> serve_signing(Proxy& proxy, Connection& connection, Stream& client, Request& request) {
  while (!request.reader.is_done() && request.body.size() <= max_object_bytes)
    co_await read_body(client, request.reader, request.body, 400);
  if (!request.reader.is_done()) throw Failure(400, "the object is too large to sign.");
  Question question{.kind = Question::Kind::may_sign};
  const auto refusal = co_await proxy.seek_leave(connection, question, client);
  if (refusal) throw Failure(403, refusal->message);

  const Errand errand{.kind = Errand::Kind::sign, .object = request.body};
  Fd channel;
  const auto signature = co_await proxy.ask_monitor(connection, errand, channel);
  const std::string_view message =
      trim(std::string_view(request.body).substr(std::min(request.body.find("\n\n"), request.body.size())));
  proxy.note_use(connection, {"signing key", "sign " + excerpt(message.substr(0, message.find('\n'))),
                              signature ? "ok" : "error"});
  if (!signature) {
    const std::string evidence = fmt::format("The user's key did not sign: {}.", signature.error().message);
    co_await proxy.refuse(connection, 502, "SIGNING_FAILED", evidence,
                          "Ask the user to unlock it, or whether to go on without a signature, by `git -c "
                          "commit.gpgsign=false`.");
  }
  const std::string answer = own_response(200, "text/plain", signature->bytes);
  co_await client.write(answer);
}

}  // namespace cordon::proxy
