#include "ops/verify/parallel.h"

#include <algorithm>
#include <atomic>

#include "base/thread_pool.h"
#include "workspace/files/walker.h"

namespace cordon::verify {
namespace {

constexpr size_t least_files_for_a_thread = 8;

}  // namespace

Result<> in_parallel(size_t count, const std::stop_token& cancelled, const std::function<void(size_t)>& work,
                     size_t max_threads) {
  std::atomic<size_t> next = 0;
  run_on_threads(std::min(max_threads, count / least_files_for_a_thread), [&](size_t /*thread*/) {
    for (size_t index = next++; index < count && !cancelled.stop_requested(); index = next++) work(index);
  });
  if (cancelled.stop_requested()) return files::cancelled_error();
  return {};
}

}  // namespace cordon::verify
