#include "workspace/files/walker.h"

#include <dirent.h>
#include <fcntl.h>

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <memory>
#include <span>

#include "base/io.h"
#include "base/text.h"
#include "base/thread_pool.h"

namespace cordon::files {
namespace {

EntryType type_of_listed(int folder, const char* name, unsigned char d_type) {
  if (d_type != DT_UNKNOWN) return type_of(DTTOIF(d_type));
  struct stat status{};
  return ::fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ? type_of(status.st_mode)
                                                                    : EntryType::other;
}

struct Contents {
  Fd fd;
  std::vector<Entry> entries;
  RuleSources sources{.dot_git = false, .ignore_file = false};

  void add(const workspace::Workspace& workspace, std::string_view prefix, const char* listed,
           unsigned char d_type) {
    const std::string_view name = listed;
    if (name.starts_with('.')) {
      sources.note(name);
      if (equals_ignoring_case(name, ".git")) return;
    }
    Entry entry{.type = type_of_listed(fd.get(), listed, d_type)};
    entry.key.reserve(prefix.size() + name.size() + 1);
    entry.key.append(prefix).append(name);
    if (entry.is_folder() && workspace.is_git_data(entry.key)) return;
    if (entry.is_folder()) entry.key += '/';
    entries.push_back(std::move(entry));
  }
};

Result<Contents> read_contents(const workspace::Workspace& workspace, std::string_view path, size_t limit) {
  Fd fd = TRY(open_folder(workspace, path));
  Contents contents{.fd = std::move(fd)};
  const std::string prefix = path == "." ? "" : std::string(path) + '/';
  const int failure = for_each_name(contents.fd.get(), [&](const char* name, unsigned char d_type) {
    contents.add(workspace, prefix, name, d_type);
    return contents.entries.size() <= limit;
  });
  if (failure != 0) return std::unexpected(system_error(failure, "cannot list " + excerpt(path)));
  if (contents.entries.size() > limit)
    return fail(Code::output_too_large, "{} has more than {} entries", excerpt(path), limit);
  return contents;
}

Folder judge_contents(Contents contents, IgnoreScope scope) {
  std::ranges::sort(contents.entries, {}, &Entry::key);
  for (Entry& entry : contents.entries) entry.ignored = scope.ignores(entry.name(), entry.is_folder());
  return {std::move(contents.fd), std::move(scope), std::move(contents.entries)};
}

/// No rule is asked below a folder that is recalled, so any scope will do.
Result<Folder> recall_folder(const WalkPlan& plan, std::string_view path, const IgnoreScope& scope) {
  Fd fd = TRY(open_folder(scope.repository().workspace(), path));
  return Folder{std::move(fd), scope, plan.recall(path)};
}

/// A larger folder is shared out in batches of this many entries.
constexpr size_t batch_size = 64;

/// A folder that was read and closed, shared by the tasks that come from it.
struct Listed {
  std::string path;
  size_t depth = 0;
  IgnoreScope scope;
  std::vector<Entry> entries;
};

struct Task {
  enum class Kind { enter_folder, visit_batch };
  Kind kind;
  std::shared_ptr<Listed> parent;
  size_t position = 0;

  const Entry& first() const { return parent->entries[position]; }
};

class Walk {
 public:
  Walk(const WalkPlan& plan, bool include_ignored, Notes& notes, const std::stop_token& cancelled)
      : plan_(plan), include_ignored_(include_ignored), notes_(notes), cancelled_(cancelled) {}

  void run(Folder top) {
    share_out(0, plan_.start, 1, std::move(top));
    run_on_threads(queue_.empty() ? 1 : max_walk_threads, [this](size_t thread) { work(thread); });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  /// Taking the earliest task first lets a full page cut off nearly all that is left.
  static bool comes_later(const Task& a, const Task& b) { return a.first().key > b.first().key; }

  void work(size_t thread) {
    std::unique_lock lock(mutex_);
    for (;;) {
      changed_.wait(lock, [&] { return !queue_.empty() || busy_ == 0; });
      if (failure_ || cancelled_.stop_requested()) queue_.clear();
      if (queue_.empty()) break;
      std::ranges::pop_heap(queue_, comes_later);
      Task task = std::move(queue_.back());
      queue_.pop_back();
      ++busy_;
      lock.unlock();
      const std::exception_ptr failure = try_task(thread, std::move(task));
      lock.lock();
      --busy_;
      if (failure) failure_ = failure;
    }
    changed_.notify_all();
  }

  std::exception_ptr try_task(size_t thread, Task task) {
    const auto parent = std::move(task.parent);
    try {
      if (task.kind == Task::Kind::enter_folder) {
        enter(thread, *parent, parent->entries[task.position]);
      } else if (const auto folder = open_folder(parent->scope.repository().workspace(), parent->path)) {
        visit_batch(thread, folder->get(), *parent, task.position);
      } else {
        note(parent->entries[task.position], folder.error());
      }
    } catch (...) {
      return std::current_exception();
    }
    return nullptr;
  }

  void enter(size_t thread, const Listed& parent, const Entry& entry) {
    if (!plan_.wants(entry)) return;
    if (auto folder = plan_.recall ? recall_folder(plan_, entry.path(), parent.scope)
                                   : read_subfolder(entry.path(), parent.scope)) {
      share_out(thread, entry.path(), parent.depth + 1, std::move(*folder));
    } else {
      note(entry, folder.error());
    }
  }

  void note(const Entry& entry, const Error& error) {
    if (error.system_error != ENOENT) notes_.add(entry.key, "Skipped: " + error.message);
  }

  void share_out(size_t thread, std::string_view path, size_t depth, Folder folder) {
    std::erase_if(folder.entries, [&](const Entry& entry) {
      const bool is_left_out = entry.ignored && !include_ignored_;
      if (is_left_out && plan_.on_ignored) plan_.on_ignored(entry);
      return is_left_out;
    });
    const auto listed = std::make_shared<Listed>(
        Listed{std::string(path), depth, std::move(folder.scope), std::move(folder.entries)});
    for (size_t i = 0; i < listed->entries.size(); ++i) {
      if (i > 0 && i % batch_size == 0) push({Task::Kind::visit_batch, listed, i});
      if (listed->entries[i].is_folder() && depth < plan_.max_depth)
        push({Task::Kind::enter_folder, listed, i});
    }
    visit_batch(thread, folder.fd.get(), *listed, 0);
  }

  void push(Task task) {
    {
      const std::scoped_lock lock(mutex_);
      queue_.push_back(std::move(task));
      std::ranges::push_heap(queue_, comes_later);
    }
    changed_.notify_one();
  }

  void visit_batch(size_t thread, int folder, Listed& listed, size_t first) {
    const size_t count = std::min(batch_size, listed.entries.size() - first);
    plan_.visit(thread, folder, std::span(listed.entries).subspan(first, count));
  }

  const WalkPlan& plan_;
  bool include_ignored_;
  Notes& notes_;
  const std::stop_token& cancelled_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Task> queue_;
  size_t busy_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

Result<Fd> open_folder(const workspace::Workspace& workspace, std::string_view path) {
  // Always from the root: a walk then holds one descriptor for each thread however deep it goes, and cannot
  // follow a folder that was moved out of the workspace.
  Fd fd = sandbox::open_beneath(workspace.root().fd(), std::string(path), O_RDONLY | O_DIRECTORY);
  if (fd) return fd;
  const int number = errno;
  return std::unexpected(system_error(number, "cannot list " + excerpt(path)));
}

Result<Folder> read_folder(std::string_view path, IgnoreScope scope, size_t limit) {
  Contents contents = TRY(read_contents(scope.repository().workspace(), path, limit));
  return judge_contents(std::move(contents), std::move(scope));
}

Result<Folder> read_subfolder(std::string_view path, const IgnoreScope& outer, size_t limit) {
  Contents contents = TRY(read_contents(outer.repository().workspace(), path, limit));
  IgnoreScope scope = outer.enter(path, contents.sources);
  return judge_contents(std::move(contents), std::move(scope));
}

void note_ignored_start(std::string_view start, Notes& notes) {
  notes.add("", fmt::format("Git ignores {}. It is included because the call names it.", excerpt(start)));
}

std::unexpected<Error> cancelled_error() {
  return fail(Code::internal_error, "The call was cancelled.");
}

Result<> walk(const workspace::Workspace& workspace, const WalkPlan& plan, Notes& notes,
              const std::stop_token& cancelled) {
  const IgnoreScope scope = IgnoreScope::of(workspace, plan.start, notes);
  Folder top = TRY(plan.recall ? recall_folder(plan, plan.start, scope) : read_folder(plan.start, scope));
  const bool named_ignored = !plan.include_ignored && top.scope.is_ignored();
  if (named_ignored) note_ignored_start(plan.start, notes);
  Walk(plan, plan.include_ignored || named_ignored, notes, cancelled).run(std::move(top));
  if (cancelled.stop_requested()) return cancelled_error();
  return {};
}

}  // namespace cordon::files
