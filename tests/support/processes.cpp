#include "support/processes.h"

#include <fcntl.h>

#include "base/io.h"
#include "base/text.h"

namespace cordon::support {

std::string proc_file(pid_t pid, std::string_view name) {
  return read_file_at(AT_FDCWD, fmt::format("/proc/{}/{}", pid, name), mib).value_or("");
}

bool has_ended(pid_t pid) {
  const std::string status = proc_file(pid, "stat");
  return status.empty() || status.contains(") Z ");
}

std::vector<pid_t> children_of(pid_t pid) {
  std::vector<pid_t> children;
  const Fd tasks(::open(fmt::format("/proc/{}/task", pid).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& task : list_names(tasks.get()).value_or(std::vector<std::string>())) {
    const std::string list = proc_file(pid, fmt::format("task/{}/children", task));
    for (const std::string_view word : split(list, ' ')) {
      if (const auto child = parse_integer<pid_t>(word)) children.push_back(*child);
    }
  }
  return children;
}

std::vector<pid_t> descendants_of(pid_t pid) {
  std::vector<pid_t> all = children_of(pid);
  for (size_t i = 0; i < all.size(); ++i) {
    for (const pid_t child : children_of(all[i])) all.push_back(child);
  }
  return all;
}

}  // namespace cordon::support
