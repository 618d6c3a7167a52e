#include "workspace/root/network_mounts.h"

#include <fcntl.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>

#include "base/io.h"
#include "base/text.h"

namespace cordon::workspace {

std::set<dev_t> network_devices_in(std::string_view table) {
  constexpr auto types = std::to_array<std::string_view>(
      {"nfs", "nfs4", "9p", "cifs", "smb3", "ceph", "afs", "lustre", "gpfs", "autofs"});
  std::set<dev_t> devices;
  for (const std::string_view line : split(table, '\n')) {
    const auto fields = split(line, ' ');
    const auto separator = std::ranges::find(fields, "-");
    if (fields.end() - separator <= 2 || std::ranges::count(types, separator[1]) == 0) continue;
    const auto numbers = split(fields[2], ':');
    devices.insert(makedev(parse_integer<unsigned>(numbers.front()).value_or(0),
                           parse_integer<unsigned>(numbers.back()).value_or(0)));
  }
  return devices;
}

Result<std::set<dev_t>> network_devices() {
  return network_devices_in(TRY(read_file_at(AT_FDCWD, "/proc/self/mountinfo", 64 * mib)));
}

}  // namespace cordon::workspace
