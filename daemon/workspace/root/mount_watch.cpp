#include "workspace/root/mount_watch.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>
#include <utility>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::workspace {
namespace {

/// As /proc/PID/mountinfo writes a path.
std::string in_mount_table(std::string_view path) {
  std::string escaped;
  for (const char c : path)
    escaped += std::string_view(" \t\n\\").contains(c) ? fmt::format("\\{:03o}", int{c}) : std::string(1, c);
  return escaped;
}

/// The identity and the flags of each mount at or below one of `tops`.
std::string mounts_within(std::string_view table, const std::vector<std::string>& tops) {
  constexpr size_t mount_point = 4;
  constexpr size_t fixed_fields = 6;
  std::string found;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() < fixed_fields ||
        std::ranges::none_of(tops, [&](const auto& top) { return is_within(fields[mount_point], top); })) {
      continue;
    }
    found.append(line.substr(0, fields[fixed_fields - 1].end() - line.begin())).push_back('\n');
  }
  return found;
}

}  // namespace

Result<uint64_t> MountWatch::version() {
  const std::scoped_lock lock(mutex_);
  pollfd changed{.fd = table_.get(), .events = POLLPRI};
  if (table_ && ::poll(&changed, 1, 0) == 0) return version_;

  // A new descriptor reports what changes after its opening, so nothing falls between that and the reading.
  table_.reset();
  Fd table(::open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC));
  if (!table) return fail_errno("cannot open /proc/self/mountinfo");
  const std::string text = TRY(read_all(table.get(), 256 * mib));
  std::vector<std::string> tops{in_mount_table(workspace_.path())};
  if (const auto git = workspace_.git()) tops.push_back(in_mount_table(git->common_dir));
  if (std::string now = mounts_within(text, tops); now != mounts_) {
    mounts_ = std::move(now);
    ++version_;
  }
  table_ = std::move(table);
  return version_;
}

}  // namespace cordon::workspace
