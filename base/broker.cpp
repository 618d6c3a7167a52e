#include "base/broker.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <array>
#include <climits>
#include <cstdlib>
#include <mutex>

#include "base/io.h"
#include "base/path.h"

namespace cordon {
namespace {

struct BrokerPost {
  std::mutex mutex;
  std::weak_ptr<const Broker> broker;
};

BrokerPost& broker_post() {
  static BrokerPost post;
  return post;
}

/// The broker, if this process has one and `error` is a denial that it might get round. Otherwise null.
std::shared_ptr<const Broker> broker_for(int error) {
  if (error != EACCES) return nullptr;
  const std::scoped_lock lock(broker_post().mutex);
  return broker_post().broker.lock();
}

std::string absolute_name(int folder, const std::string& path) {
  if (path.starts_with('/')) return path;
  const std::string link = folder == AT_FDCWD ? "/proc/self/cwd" : fmt::format("/proc/self/fd/{}", folder);
  std::array<char, PATH_MAX> name{};
  return ::readlink(link.c_str(), name.data(), name.size() - 1) < 0 ? path : join_path(name.data(), path);
}

Result<Fd> create_unnamed_file(const std::string& folder) {
  TRY(make_private_folders(folder));
  Fd file(::open(folder.c_str(), O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600));
  if (!file && errno == EOPNOTSUPP) {
    std::string name = folder + "/unnamed-XXXXXX";
    file.reset(::mkostemp(name.data(), O_CLOEXEC));
    if (file) ::unlink(name.c_str());
  }
  if (!file) return fail_errno("cannot create a file in {}", folder);
  return file;
}

}  // namespace

void set_broker(std::weak_ptr<const Broker> broker) {
  const std::scoped_lock lock(broker_post().mutex);
  broker_post().broker = std::move(broker);
}

Fd retry_with_broker(int folder, const std::string& path, int flags) {
  int error = errno;
  // Landlock never denies O_PATH, so such a failure has another cause.
  if (const auto broker = (flags & O_PATH) == 0 ? broker_for(error) : nullptr) {
    auto opened = broker->open(absolute_name(folder, path), flags);
    if (opened) return std::move(*opened);
    if (opened.error().system_error != 0) error = opened.error().system_error;
  }
  errno = error;
  return {};
}

Result<Fd> open_unnamed_file(const std::string& folder) {
  auto file = create_unnamed_file(folder);
  if (const auto broker = file ? nullptr : broker_for(file.error().system_error))
    return broker->open_unnamed_file(folder);
  return file;
}

Result<Fd> open_terminal_peer(int master) {
  Fd peer(::ioctl(master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
  if (peer) return peer;
  if (const auto broker = broker_for(errno)) return broker->open_terminal_peer(master);
  return fail_errno("cannot open the terminal's other side");
}

}  // namespace cordon
