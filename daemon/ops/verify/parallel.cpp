#include "ops/verify/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>
#include <vector>

#include "base/log.h"
#include "workspace/files/walker.h"

namespace cordon::verify {
namespace {

/// Each may hold a parser's whole allowance of memory.
constexpr size_t max_parsing_threads = 4;
constexpr size_t least_files_for_a_thread = 8;

}  // namespace

Result<> in_parallel(size_t count, const std::stop_token& cancelled,
                     const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  std::exception_ptr failure;
  const auto take_turns = [&] {
    try {
      for (size_t index = next++; index < count && !cancelled.stop_requested(); index = next++) work(index);
    } catch (...) {
      next = count;
      const std::scoped_lock lock(mutex);
      failure = std::current_exception();
    }
  };
  {
    const size_t threads = std::min<size_t>(
        {max_parsing_threads, std::thread::hardware_concurrency(), count / least_files_for_a_thread});
    std::vector<std::jthread> helpers;
    try {
      while (helpers.size() + 1 < threads) helpers.emplace_back(take_turns);
    } catch (const std::system_error& error) {
      log::debug("parsing with fewer threads: {}", error.what());
    }
    take_turns();
  }
  if (failure) std::rethrow_exception(failure);
  if (cancelled.stop_requested()) return files::cancelled_error();
  return {};
}

}  // namespace cordon::verify
