#include "commands/layers/limits/cgroup.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::limits {

std::string_view Cgroup::name() const {
  return std::string_view(path_).substr(path_.rfind('/') + 1);
}

Cgroup Cgroup::parent() const {
  return Cgroup(path_.substr(0, path_.rfind('/')));
}

Cgroup Cgroup::child(std::string_view name) const {
  return Cgroup(join_path(path_, name));
}

std::vector<Cgroup> Cgroup::children() const {
  std::vector<Cgroup> found;
  const Fd folder(::open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return found;
  for (const std::string& name : list_names(folder.get()).value_or(std::vector<std::string>())) {
    if (Cgroup entry = child(name); entry.has("cgroup.procs")) found.push_back(std::move(entry));
  }
  return found;
}

Result<> Cgroup::create() const {
  if (::mkdir(path_.c_str(), 0755) != 0 && errno != EEXIST) return fail_errno("cannot create {}", path_);
  return {};
}

bool Cgroup::remove() const {
  return ::rmdir(path_.c_str()) == 0 || errno == ENOENT;
}

bool Cgroup::has(std::string_view file) const {
  return path_exists(join_path(path_, file));
}

Result<std::string> Cgroup::read(std::string_view file) const {
  return read_file_at(AT_FDCWD, join_path(path_, file), 16 * mib);
}

std::optional<uint64_t> Cgroup::number(std::string_view file) const {
  return parse_integer<uint64_t>(trim(read(file).value_or("")));
}

uint64_t Cgroup::count(std::string_view file, std::string_view key) const {
  const std::string text = read(file).value_or("");
  for (const std::string_view line : split(text, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() == 2 && fields[0] == key) return parse_integer<uint64_t>(fields[1]).value_or(0);
  }
  return 0;
}

Result<Fd> Cgroup::open_for_writing(std::string_view file) const {
  const std::string path = join_path(path_, file);
  Fd opened(::open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!opened) return fail_errno("cannot open {}", path);
  return opened;
}

Result<> Cgroup::write(std::string_view file, std::string_view value) const {
  const Fd opened = TRY(open_for_writing(file));
  if (retry_interrupted([&] { return ::write(opened.get(), value.data(), value.size()); }) < 0)
    return fail_errno("cannot write \"{}\" to {}/{}", value, path_, file);
  return {};
}

FileLock Cgroup::try_lock() const {
  return FileLock::on_folder(path_, {.timeout = no_wait}).value_or(FileLock());
}

}  // namespace cordon::limits
