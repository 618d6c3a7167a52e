#include "patch/shell/mailbox.h"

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
#include "protocol/canonical.h"
#include "sandbox/root.h"

namespace cordon::patch {
namespace {

/// Opens `name` only if it is of the file type `type`.
Fd open_letter(int box, const char* name, mode_t type, int flags) {
  const Fd found = sandbox::open_beneath(box, name, O_PATH);
  struct stat status{};
  if (!found || ::fstat(found.get(), &status) != 0 || (status.st_mode & S_IFMT) != type) return {};
  Fd letter(::open(fmt::format("/proc/self/fd/{}", found.get()).c_str(), flags | O_NONBLOCK | O_CLOEXEC));
  return letter ? std::move(letter) : retry_with_broker(found.get(), "", flags);
}

Result<std::string> read_letter(int box, const char* name, size_t limit) {
  auto text = read_all(open_letter(box, name, S_IFREG, O_RDONLY).get(), limit);
  if (!text) text.error().message = fmt::format("The {} is unusable: {}.", name, text.error().message);
  return text;
}

}  // namespace

Result<std::shared_ptr<Mailbox>> Mailbox::open(const std::string& folder,
                                               const workspace::Workspace& workspace, Engine& engine,
                                               std::shared_ptr<audit::Log> audit) {
  Fd handle = sandbox::open_without_symlinks(folder, O_PATH | O_DIRECTORY);
  if (!handle) return fail_errno("cannot open {}", folder);
  // For writing too, so that it never reports an end.
  Fd requests = open_letter(handle.get(), "requests", S_IFIFO, O_RDWR);
  Fd stop(::eventfd(0, EFD_CLOEXEC));
  if (!requests || !stop) return fail_errno("cannot listen in {}", folder);
  return std::make_shared<Mailbox>(std::move(handle), std::move(requests), std::move(stop), workspace, engine,
                                   std::move(audit));
}

Mailbox::Mailbox(Fd folder, Fd requests, Fd stop, const workspace::Workspace& workspace, Engine& engine,
                 std::shared_ptr<audit::Log> audit)
    : folder_(std::move(folder)),
      requests_(std::move(requests)),
      stop_(std::move(stop)),
      workspace_(workspace),
      engine_(engine),
      audit_(std::move(audit)),
      thread_([this] { serve(); }) {}

Mailbox::~Mailbox() {
  ::eventfd_write(stop_.get(), 1);
}

std::string Mailbox::admit(policy::Permissions permissions) {
  const std::scoped_lock lock(mutex_);
  return keys_.emplace(random_hex(16), std::move(permissions)).first->first;
}

void Mailbox::dismiss(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  keys_.erase(key);
}

void Mailbox::serve() {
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

void Mailbox::answer(std::string_view request) {
  const size_t space = request.rfind(' ');
  if (space == std::string_view::npos) return;
  const Fd box =
      sandbox::open_beneath(folder_.get(), std::string(request.substr(space + 1)), O_PATH | O_DIRECTORY);
  const Fd status = open_letter(box.get(), "status", S_IFIFO, O_WRONLY);
  if (!status) return;
  // Made first: a patch whose outcome cannot be told is not applied.
  const Fd text = sandbox::open_beneath(box.get(), "answer", O_WRONLY | O_CREAT | O_EXCL, 0600);
  bool succeeded = false;
  try {
    if (text) {
      const history::Applied applied = apply_on_record(std::string(request.substr(0, space)), box.get());
      succeeded = applied.has_value();
      std::ignore = write_all(text.get(), history::render(applied) + "\n");
    }
  } catch (const std::exception& fault) {
    log::error("apply_patch in the sandbox failed: {}", fault.what());
  }
  // A command that has stopped listening needs no answer.
  std::ignore = ::write(status.get(), succeeded ? "0\n" : "1\n", 2);
}

history::Applied Mailbox::apply_on_record(const std::string& key, int box) {
  const Result<std::string> text = read_letter(box, "patch", history::max_patch_bytes);
  if (!audit_) return apply(key, box, text);
  boost::json::object arguments;
  if (text) arguments["patch"] = *text;
  const auto entry = TRY(audit_->start({.tool = "apply_patch", .from_command = true}, arguments));
  history::Applied applied = apply(key, box, text);
  audit::Ending ending{"ok", "", protocol::canonical_digest({{"text", history::render(applied)}})};
  if (!applied) {
    const CodeInfo& code = describe(applied.error().error.code);
    ending.outcome = audit::outcome_of_failure(code.category);
    ending.error_code = code.name;
  }
  entry->end(ending);
  return applied;
}

history::Applied Mailbox::apply(const std::string& key, int box, const Result<std::string>& text) {
  Request request;
  {
    const std::scoped_lock lock(mutex_);
    const auto known = keys_.find(key);
    if (known == keys_.end())
      return fail(Code::permission_denied, "CORDON_PATCH_KEY is not that of a running command.");
    request.permissions = known->second;
  }
  std::string folder = TRY(read_letter(box, "folder", PATH_MAX));
  if (folder.ends_with('\n')) folder.pop_back();
  folder = normalize_path(folder);
  if (!is_within(folder, workspace_.path())) {
    return fail(Code::path_outside_workspace,
                "apply_patch works only in the workspace, and the current folder is {}.", excerpt(folder));
  }
  if (!text) return std::unexpected(text.error());
  request.text = *text;
  request.claim_id = read_letter(box, "claim", kib).value_or("");
  request.base = relative_to(folder, workspace_.path());
  return engine_.apply(request);
}

}  // namespace cordon::patch
