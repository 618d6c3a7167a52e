#include "history/recorder/runs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "history/store/paths.h"
#include "workspace/tree/entry.h"

namespace cordon::history {
namespace {

/// A file is written over in place, which is far quicker than renaming. So its list comes with a hash, and
/// what follows that is left from a longer one.
struct RunList {
  std::string fields;
  size_t hash = 0;
};

void each_field(Is<RunList> auto& v, auto& io) {
  io(v.fields, v.hash);
}

Result<std::vector<Run>> read_runs(int file) {
  constexpr int attempts = 20;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    ::lseek(file, 0, SEEK_SET);
    const std::string bytes = TRY(read_all(file, 16 * mib));
    RunList list;
    FieldReader(bytes, fields_version)(list);
    if (bytes.empty()) break;
    if (list.hash == std::hash<std::string>()(list.fields)) return decode<std::vector<Run>>(list.fields);
    std::this_thread::yield();
  }
  return {};
}

bool could_write(const Run& run, std::string_view path) {
  const std::string_view git = git_folder_of(path);
  return git == ".git" || git == outer_git
             ? run.writes_git
             : is_within(path, run.scope) || (run.kind == Entry::Kind::cleanup && is_within(run.scope, path));
}

}  // namespace

Runs::~Runs() {
  if (file_ && own_.empty()) ::unlink(path_.c_str());
}

Result<> Runs::open() {
  struct stat status{};
  if (file_ && ::fstat(file_.fd(), &status) == 0 && status.st_nlink > 0) return {};
  path_ = fmt::format("{}/{}", folder_, random_hex(8));
  file_ = TRY(FileLock::on_file(path_));
  return write();
}

Result<> Runs::write() const {
  RunList list{encode(own_)};
  list.hash = std::hash<std::string>()(list.fields);
  const std::string bytes = encode(list);
  errno = ENOSPC;
  if (::pwrite(file_.fd(), bytes.data(), bytes.size(), 0) != std::ssize(bytes))
    return fail_errno("cannot write {}", visible(path_));
  return {};
}

Result<> Runs::add(Run run) {
  own_.push_back(std::move(run));
  const Result<> written = write();
  if (!written) own_.pop_back();
  return written;
}

Result<> Runs::let_write_git(const std::string& token) {
  const auto run = std::ranges::find(own_, token, &Run::token);
  return run == own_.end() || std::exchange(run->writes_git, true) ? Result<>() : write();
}

void Runs::remove(const std::string& token) {
  if (std::erase_if(own_, [&](const Run& run) { return run.token == token; }) > 0) std::ignore = write();
}

Result<Runs::All> Runs::read() const {
  All all{own_};
  const Fd folder(::open(folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!folder)
    return errno == ENOENT ? Result<All>(std::move(all)) : fail_errno("cannot open {}", visible(folder_));
  const std::vector<std::string> names = TRY(list_names(folder.get()));
  for (const std::string& name : names) {
    const std::string path = join_path(folder_, name);
    if (path == path_) continue;
    const Fd file(::openat(folder.get(), name.c_str(), O_RDWR | O_CLOEXEC));
    if (!file && errno == ENOENT) continue;
    if (!file) return fail_errno("cannot open {}", visible(path));
    std::vector<Run> runs = TRY(read_runs(file.get()));
    if (FileLock::borrowing(file.get(), path, {.timeout = no_wait})) {
      struct stat status{};
      ::fstat(file.get(), &status);
      for (Run& run : runs)
        run.ended_ns = tree::nanoseconds_of(status.st_mtim) + std::chrono::nanoseconds(2 * pulse).count();
      if (runs.empty()) ::unlink(path.c_str());
      if (!runs.empty()) all.abandoned.push_back(path);
    }
    std::ranges::move(runs, std::back_inserter(all.runs));
  }
  return all;
}

const Run* Attribution::owner_of(std::string_view path) const {
  const auto rank = [&](const Run& run) {
    return std::tuple(could_write(run, path), run.scope == "." ? 0 : run.scope.size(), run.token == ending_,
                      run.started_ns);
  };
  const auto best = std::ranges::max_element(runs_, {}, rank);
  return best != runs_.end() && could_write(*best, path) ? &*best : nullptr;
}

const Run* Attribution::owner_of(const PathChange& change, int64_t changed_ns) const {
  const Run* owner = owner_of(change.path);
  if (owner == nullptr) return nullptr;
  if (owner->ended_ns && change.after && changed_ns > *owner->ended_ns) return &aftermath_;
  // A log that grows is the server's, and not that of each command which runs beside it.
  const bool is_log = change.path.ends_with(".log") || base_name(change.path) == "nohup.out";
  if (!is_log || !change.before || !change.after || change.after->content.size <= change.before->content.size)
    return owner;
  for (const Run& run : runs_) {
    if (run.scope == owner->scope && run.started_ns < owner->started_ns) owner = &run;
  }
  return owner;
}

Origin Attribution::origin_of(std::string_view path) const {
  const auto writers = std::ranges::count_if(
      runs_, [&](const Run& run) { return run.kind == Entry::Kind::command && could_write(run, path); });
  if (writers == 0) return Origin::outside;
  return writers == 1 && has_ended_ && owner_of(path)->kind == Entry::Kind::command &&
                 owner_of(path)->token == ending_
             ? Origin::command
             : Origin::unchecked;
}

}  // namespace cordon::history
