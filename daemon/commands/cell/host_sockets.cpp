#include "commands/cell/host_sockets.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <array>
#include <cstring>
#include <optional>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "sandbox/root.h"

namespace cordon::cell {
namespace {

using Names = std::vector<std::string>;
using Kind = sandbox::Mount::Kind;

/// Takes one netlink message or attribute off `bytes`, and gives its header and what follows that.
template <class Header, class Length>
std::optional<std::pair<Header, std::string_view>> take_item(std::string_view& bytes,
                                                             Length Header::* length) {
  Header header{};
  if (bytes.size() < sizeof header) return std::nullopt;
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  const size_t size = header.*length;
  if (size < sizeof header || size > bytes.size()) return std::nullopt;
  const std::string_view body = bytes.substr(sizeof header, size - sizeof header);
  bytes.remove_prefix(std::min<size_t>(NLMSG_ALIGN(size), bytes.size()));
  return std::pair(header, body);
}

/// `states` has a bit for each TCP_* state to list.
std::optional<Names> names_from_sock_diag(const Fd& netlink, uint32_t states) {
  struct {
    nlmsghdr header;
    unix_diag_req body;
  } question{{.nlmsg_len = sizeof question,
              .nlmsg_type = SOCK_DIAG_BY_FAMILY,
              .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
             {.sdiag_family = AF_UNIX, .udiag_states = states, .udiag_show = UDIAG_SHOW_NAME}};
  if (!netlink || ::send(netlink.get(), &question, sizeof question, 0) < 0) return std::nullopt;
  Names names;
  std::array<char, 32 * kib> buffer;
  // Each read makes the kernel prepare the next part.
  for (ssize_t count = 0; (count = ::recv(netlink.get(), buffer.data(), buffer.size(), 0)) > 0;) {
    std::string_view messages(buffer.data(), count);
    while (const auto message = take_item(messages, &nlmsghdr::nlmsg_len)) {
      auto [header, body] = *message;
      // The last message holds an error number, or 0.
      if (header.nlmsg_type == NLMSG_DONE && body.find_first_not_of('\0') == std::string_view::npos)
        return names;
      if (header.nlmsg_type != SOCK_DIAG_BY_FAMILY || body.size() < sizeof(unix_diag_msg))
        return std::nullopt;
      body.remove_prefix(sizeof(unix_diag_msg));
      while (const auto attribute = take_item(body, &nlattr::nla_len)) {
        const std::string_view name = attribute->second;
        if (attribute->first.nla_type == UNIX_DIAG_NAME) names.emplace_back(name.substr(0, name.find('\0')));
      }
    }
  }
  return std::nullopt;
}

/// For a kernel without sock_diag, and a service that may not use netlink.
Result<Names> names_from_proc() {
  const std::string table = TRY(read_file_at(AT_FDCWD, "/proc/net/unix", 64 * mib));
  Names names;
  for (const std::string_view line : split(table, '\n')) {
    if (const size_t at = line.find(" /"); at != std::string_view::npos)
      names.emplace_back(line.substr(at + 1));
  }
  return names;
}

bool is_socket(const std::string& path) {
  struct stat status{};
  return ::fstat(sandbox::open_without_symlinks(path, O_PATH).get(), &status) == 0 &&
         S_ISSOCK(status.st_mode);
}

bool is_shown_read_only(const std::string& path, const sandbox::View& view, const sandbox::View& granted) {
  const std::string inside = path + "/.";
  const sandbox::Mount* mount = sandbox::find_enclosing(view, inside);
  const sandbox::Mount* grant = sandbox::find_enclosing(granted, inside);
  if (grant != nullptr && (mount == nullptr || grant->target.size() >= mount->target.size())) mount = grant;
  return mount != nullptr && mount->source == mount->target &&
         (mount->kind == Kind::system || mount->kind == Kind::read_only);
}

}  // namespace

Result<Names> HostSockets::bound_paths() {
  // A desktop has thousands of connected sockets, which take long to list. Of those, only a datagram socket
  // can still be reached, so they are listed now and then, and remembered in between.
  constexpr std::chrono::seconds between_full_listings{30};
  const std::scoped_lock lock(mutex_);
  const auto now = std::chrono::steady_clock::now();
  const bool in_full = now >= next_full_listing_;
  if (!netlink_)
    netlink_ = Fd(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, NETLINK_SOCK_DIAG));
  std::optional<Names> names =
      names_from_sock_diag(netlink_, in_full ? ~0U : 1U << TCP_LISTEN | 1U << TCP_CLOSE);
  if (!names) {
    // It may hold the rest of that answer.
    netlink_.reset();
    names = TRY(names_from_proc());
  }
  if (in_full) {
    real_paths_.clear();
    next_full_listing_ = now + between_full_listings;
  }
  for (const std::string& name : *names) {
    if (!name.starts_with('/') || real_paths_.contains(name)) continue;
    if (const auto folder = real_path(std::string(parent_path(name))))
      real_paths_[name] = join_path(*folder, base_name(name));
  }
  Names paths;
  for (const auto& [name, path] : real_paths_) paths.push_back(path);
  return paths;
}

Result<> HostSockets::hide(const sandbox::View& view, sandbox::Launch& launch) {
  const Names paths = TRY(bound_paths());
  for (const std::string& path : paths) {
    if (is_shown_read_only(path, view, launch.granted) && is_socket(path))
      launch.guards.push_back({sandbox::Guard::Kind::hidden, path});
  }
  return {};
}

}  // namespace cordon::cell
