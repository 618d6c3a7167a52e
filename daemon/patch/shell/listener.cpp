#include "patch/shell/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include <array>
#include <climits>
#include <tuple>

#include <boost/json/value.hpp>

#include "audit/log.h"
#include "base/broker.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "patch/parse/syntax.h"
#include "protocol/json_writer.h"
#include "sandbox/root.h"

namespace cordon::patch {
namespace {

/// Opens `name` only if it is of the file type `type`.
Fd open_of_type(int request_folder, const char* name, mode_t type, int flags) {
  const Fd found = sandbox::open_beneath(request_folder, name, O_PATH);
  struct stat status{};
  if (!found || ::fstat(found.get(), &status) != 0 || (status.st_mode & S_IFMT) != type) return {};
  Fd opened(::open(fmt::format("/proc/self/fd/{}", found.get()).c_str(), flags | O_NONBLOCK | O_CLOEXEC));
  return opened ? std::move(opened) : retry_with_broker(found.get(), "", flags);
}

Result<std::string> read_request_file(int request_folder, const char* name, size_t limit) {
  auto text = read_all(open_of_type(request_folder, name, S_IFREG, O_RDONLY).get(), limit);
  if (!text) text.error().message = fmt::format("The {} is unusable: {}.", name, text.error().message);
  return text;
}

}  // namespace

Result<std::shared_ptr<Listener>> Listener::open(const std::string& folder, const history::History& history,
                                                 std::shared_ptr<audit::Log> audit) {
  Fd handle = sandbox::open_without_symlinks(folder, O_PATH | O_DIRECTORY);
  if (!handle) return fail_errno("cannot open {}", folder);
  // Opened for writing too, so that reading it never gives end of file.
  Fd requests = open_of_type(handle.get(), "requests", S_IFIFO, O_RDWR);
  Fd stop(::eventfd(0, EFD_CLOEXEC));
  if (!requests || !stop) return fail_errno("cannot listen in {}", folder);
  return std::make_shared<Listener>(std::move(handle), std::move(requests), std::move(stop), history,
                                    std::move(audit));
}

Listener::Listener(Fd folder, Fd requests, Fd stop, const history::History& history,
                   std::shared_ptr<audit::Log> audit)
    : folder_(std::move(folder)),
      requests_(std::move(requests)),
      stop_(std::move(stop)),
      history_(history),
      audit_(std::move(audit)),
      thread_([this] { serve(); }) {}

Listener::~Listener() {
  ::eventfd_write(stop_.get(), 1);
}

std::string Listener::issue_key(policy::Permissions permissions, std::string caller) {
  const std::scoped_lock lock(mutex_);
  return keys_.emplace(random_hex(16), Sender{std::move(permissions), std::move(caller), std::stop_source()})
      .first->first;
}

void Listener::revoke_key(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  if (const auto sender = keys_.extract(key)) sender.mapped().revoked.request_stop();
}

void Listener::serve() {
  std::string unread;
  std::array<char, PIPE_BUF> buffer{};
  for (;;) {
    std::array<pollfd, 2> watched{
        {{.fd = stop_.get(), .events = POLLIN}, {.fd = requests_.get(), .events = POLLIN}}};
    if (retry_interrupted([&] { return ::poll(watched.data(), watched.size(), -1); }) < 0 ||
        watched[0].revents != 0)
      return;
    const ssize_t count = ::read(requests_.get(), buffer.data(), buffer.size());
    if (count > 0) unread.append(buffer.data(), count);
    for (size_t end = unread.find('\n'); end != std::string::npos; end = unread.find('\n')) {
      answer(std::string_view(unread).substr(0, end));
      unread.erase(0, end + 1);
    }
    if (unread.size() > buffer.size()) unread.clear();
  }
}

void Listener::answer(std::string_view request) {
  const size_t space = request.rfind(' ');
  if (space == std::string_view::npos) return;
  const Fd request_folder =
      sandbox::open_beneath(folder_.get(), std::string(request.substr(space + 1)), O_PATH | O_DIRECTORY);
  const Fd status = open_of_type(request_folder.get(), "status", S_IFIFO, O_WRONLY);
  if (!status) return;
  // Made first: a patch whose outcome cannot be told is not applied.
  const Fd text = sandbox::open_beneath(request_folder.get(), "answer", O_WRONLY | O_CREAT | O_EXCL, 0600);
  bool succeeded = false;
  try {
    if (text) {
      const Applied applied =
          apply_audited(std::string(request.substr(0, space)), request_folder.get(), status.get());
      succeeded = applied.has_value();
      std::ignore = write_all(text.get(), render(applied) + "\n");
    }
  } catch (const std::exception& fault) {
    log::error("apply_patch in the sandbox failed: {}", fault.what());
  }
  // A command that has stopped listening needs no answer.
  std::ignore = ::write(status.get(), succeeded ? "0\n" : "1\n", 2);
}

Applied Listener::apply_audited(const std::string& key, int request_folder, int status) {
  const Result<std::string> text = read_request_file(request_folder, "patch", max_patch_bytes);
  if (!audit_) return apply(key, request_folder, status, text);
  boost::json::object arguments;
  if (text) arguments["patch"] = *text;
  const auto entry = TRY(audit_->start({.tool = "apply_patch", .from_command = true}, arguments));
  Applied applied = apply(key, request_folder, status, text);
  entry->end(audit::ending_of(applied ? nullptr : &applied.error().error,
                              protocol::canonical_digest({{"text", render(applied)}})));
  return applied;
}

Applied Listener::apply(const std::string& key, int request_folder, int status,
                        const Result<std::string>& text) {
  Request request;
  {
    const std::scoped_lock lock(mutex_);
    const auto known = keys_.find(key);
    if (known == keys_.end())
      return fail(Code::permission_denied, "CORDON_PATCH_KEY is not that of a running command.");
    request.permissions = known->second.permissions;
    request.caller = known->second.caller;
    request.cancelled = known->second.revoked.get_token();
  }
  // A command may interrupt its apply_patch and go on running.
  request.check = [status](const history::Change& /*change*/) -> Result<> {
    pollfd fifo{.fd = status};
    if (::poll(&fifo, 1, 0) > 0)
      return fail(Code::patch_failed, "apply_patch was interrupted, and nothing was changed.");
    return {};
  };
  std::string folder = TRY(read_request_file(request_folder, "folder", PATH_MAX));
  if (folder.ends_with('\n')) folder.pop_back();
  folder = normalize_path(folder);
  if (!is_within(folder, history_.workspace().path())) {
    return fail(Code::path_outside_workspace,
                "apply_patch works only in the workspace, and the current folder is {}.", excerpt(folder));
  }
  if (!text) return std::unexpected(text.error());
  request.text = *text;
  request.claim_id = read_request_file(request_folder, "claim", kib).value_or("");
  request.encoding = read_request_file(request_folder, "encoding", kib).value_or("");
  request.base = relative_to(folder, history_.workspace().path());
  return patch::apply(history_, request);
}

}  // namespace cordon::patch
