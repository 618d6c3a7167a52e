// Slow work beside the screen's loop.

#pragma once

#include <sys/eventfd.h>

#include <exception>
#include <functional>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/fd.h"
#include "base/thread_pool.h"

namespace cordon::watch {

/// For one thread, which polls ready_fd(). Destroying it waits for the work that has begun.
class Background {
 public:
  /// What is to happen on the loop's thread once the work is done.
  using Then = std::function<void()>;

  /// `on_fault` hears of an exception in any work, on the loop's thread.
  explicit Background(std::function<void(const std::string&)> on_fault) : on_fault_(std::move(on_fault)) {}

  /// False, and nothing happens, while earlier work of that `kind` is unfinished.
  bool start(const std::string& kind, std::function<Then()> work) {
    if (unfinished_.contains(kind) || !pool_.post([this, kind, work = std::move(work)] { run(kind, work); }))
      return false;
    unfinished_.insert(kind);
    return true;
  }

  int ready_fd() const { return ready_.get(); }

  void finish_what_is_done() {
    eventfd_t count = 0;
    ::eventfd_read(ready_.get(), &count);
    std::unique_lock lock(mutex_);
    const auto done = std::exchange(done_, {});
    lock.unlock();
    for (const auto& [kind, then] : done) {
      unfinished_.erase(kind);
      then();
    }
  }

 private:
  void run(const std::string& kind, const std::function<Then()>& work) {
    Then then;
    try {
      then = work();
    } catch (const std::exception& fault) {
      then = std::bind_front(on_fault_, std::string(fault.what()));
    }
    const std::scoped_lock lock(mutex_);
    done_.emplace_back(kind, std::move(then));
    ::eventfd_write(ready_.get(), 1);
  }

  std::function<void(const std::string&)> on_fault_;
  std::set<std::string> unfinished_;
  Fd ready_{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::vector<std::pair<std::string, Then>> done_;
  ThreadPool pool_{{.max_threads = 8}};
};

}  // namespace cordon::watch
