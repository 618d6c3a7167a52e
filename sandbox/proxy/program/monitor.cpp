#include "monitor.h"

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "base/io.h"
#include "sandbox/proxy/secrets.h"
#include "users_git.h"

namespace cordon::proxy {
namespace {

Result<std::vector<Credential>> all_credentials(const Plan& plan) {
  std::vector<Credential> all = TRY(read_credentials_for(plan.credentials_file, plan.workspace));
  all.insert(all.begin(), plan.more_credentials.begin(), plan.more_credentials.end());
  return all;
}

Result<sandbox::Packet> secret_for(const Plan& plan, const Errand& errand) {
  const std::vector<Credential> all = TRY(all_credentials(plan));
  if (std::ranges::count(all, errand.credential) == 0 ||
      std::ranges::count(errand.credential.hosts, errand.host) == 0)
    return fail(Code::not_found, "it has just been changed or removed");
  const Secret secret = TRY(fetch_secret(errand.credential, errand.host, plan.account));
  return sandbox::Packet{sandbox::encode(secret)};
}

Result<> run_ssh(const Plan& plan, const Errand& errand, int reply) {
  const Invocation ssh = TRY(ssh_invocation(plan, errand));
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return fail_errno("cannot create a socket pair");
  Fd far_end(ends[1]);
  Result<sandbox::Packet> packet;
  packet->fds.emplace_back(ends[0]);
  packet->fds.emplace_back(::memfd_create("errors", MFD_CLOEXEC));
  const Child child = TRY(plan.account.start(ssh, {far_end.get(), far_end.get(), packet->fds[1].get()}));
  far_end.reset();
  sandbox::send_reply(reply, packet);
  packet->fds.clear();
  pollfd closed{.fd = reply};
  retry_interrupted([&] { return ::poll(&closed, 1, -1); });
  return {};
}

Result<sandbox::Packet> carry_out(const Plan& plan, const sandbox::Packet& question) {
  const Errand errand = TRY(sandbox::decode<Errand>(question.bytes));
  switch (errand.kind) {
    case Errand::Kind::list: {
      const std::vector<Credential> all = TRY(all_credentials(plan));
      return sandbox::Packet{sandbox::encode(all)};
    }
    case Errand::Kind::fetch_secret:
      return secret_for(plan, errand);
    case Errand::Kind::start_ssh:
      TRY(run_ssh(plan, errand, question.fds[0].get()));
      break;
    case Errand::Kind::sign: {
      std::string signature = TRY(sign_object(plan, errand.object));
      return sandbox::Packet{std::move(signature)};
    }
  }
  return sandbox::Packet();
}

}  // namespace

void run_monitor(const Plan& plan, const Fd& withheld, const Fd& channel) {
  std::signal(SIGCHLD, SIG_IGN);
  while (const auto question = sandbox::receive_packet(channel.get())) {
    if (question->fds.empty() || ::fork() != 0) continue;
    std::signal(SIGCHLD, SIG_DFL);
    ::close(channel.get());
    Plan whole = plan;
    restore_variables(withheld.get(), whole.account.variables);
    sandbox::send_reply(question->fds[0].get(), carry_out(whole, *question));
    ::_exit(0);
  }
}

}  // namespace cordon::proxy
