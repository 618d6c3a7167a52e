#include <atomic>
#include <filesystem>
#include <future>
#include <latch>
#include <set>
#include <stdexcept>

#include <gmock/gmock.h>

#include "base/thread_pool.h"
#include "base/timer.h"
#include "support/child.h"
#include "support/machine.h"

namespace cordon {
namespace {

using std::chrono::milliseconds;

/// Keeps a pool's only thread busy until this is destroyed.
class Occupied {
 public:
  explicit Occupied(ThreadPool& pool) {
    pool.post([this, released = release_.get_future()] {
      started_.count_down();
      released.wait();
    });
    started_.wait();
  }
  ~Occupied() { release_.set_value(); }

 private:
  std::latch started_{1};
  std::promise<void> release_;
};

TEST(ThreadPool, StartsAllItsThreadsWhenToldTo) {
  const auto threads = [] {
    return std::set<std::filesystem::path>(std::filesystem::directory_iterator("/proc/self/task"), {});
  };
  ThreadPool pool({.min_threads = 1, .max_threads = 4});
  const auto before = threads();
  pool.start_all();
  EXPECT_EQ(std::ranges::count_if(threads(), [&](const auto& one) { return !before.contains(one); }), 3);
}

TEST(ThreadPool, RefusesTasksBeyondItsQueueAndRunsTheRestInOrder) {
  std::vector<int> ran;
  ThreadPool pool({.max_waiting = 3});
  {
    const Occupied occupied(pool);
    for (int i = 0; i < 5; ++i) EXPECT_EQ(pool.post([&ran, i] { ran.push_back(i); }), i < 3);
  }
  pool.finish();
  EXPECT_THAT(ran, testing::ElementsAre(0, 1, 2));
}

TEST(ThreadPool, DroppedTasksNeverRun) {
  bool ran = false;
  ThreadPool pool({});
  {
    const Occupied occupied(pool);
    pool.post([&] { ran = true; });
    pool.drop_waiting();
  }
  pool.finish();
  EXPECT_FALSE(ran);
}

TEST(ThreadPool, StartsAThreadForEachTaskThatWouldWait) {
  std::atomic<int> running = 0;
  std::atomic<int> met_the_others = 0;
  ThreadPool pool({.max_threads = 4});
  for (int i = 0; i < 4; ++i) {
    pool.post([&] {
      ++running;
      if (support::eventually([&] { return running == 4; })) ++met_the_others;
    });
  }
  pool.finish();
  EXPECT_EQ(met_the_others, 4);
}

TEST(ThreadPool, FinishRunsWhatTasksPostAndRefusesLaterOnes) {
  int ran = 0;
  ThreadPool pool({.min_threads = 2, .max_threads = 2});
  std::function<void()> again = [&] {
    if (++ran < 100) pool.post(again);
  };
  pool.post(again);
  pool.finish();
  EXPECT_EQ(ran, 100);
  EXPECT_FALSE(pool.post(again));
}

TEST(RunOnThreads, SharesOutTheWorkAndPassesOnAnException) {
  std::atomic<size_t> next = 0;
  std::vector<int> visits(1000);
  run_on_threads(4, [&](size_t /*thread*/) {
    for (size_t index = next++; index < visits.size(); index = next++) ++visits[index];
  });
  EXPECT_THAT(visits, testing::Each(1));
  EXPECT_THROW(run_on_threads(4, [](size_t /*thread*/) { throw std::runtime_error("fault"); }),
               std::runtime_error);
}

TEST(Timer, TicksUntilItsFunctionDeclinesAndCanStartAgain) {
  std::atomic<int> ticks = 0;
  std::atomic<int> other_ticks = 0;
  Timer timer(milliseconds(1), [&] { return ++ticks % 3 != 0; });
  Timer other(milliseconds(1), [&] { return ++other_ticks > 0; });
  other.start();
  for (const int due : {3, 6}) {
    timer.start();
    ASSERT_TRUE(support::eventually([&] { return ticks >= due; }));
    const int seen = other_ticks;
    ASSERT_TRUE(support::eventually([&] { return other_ticks > seen + 5; }));
    EXPECT_EQ(ticks, due);
  }
}

TEST(Timer, StopWaitsForARunningTickAndNoneFollows) {
  std::atomic<int> begun = 0;
  std::atomic<int> ended = 0;
  Timer timer(milliseconds(1), [&] {
    ++begun;
    std::this_thread::sleep_for(milliseconds(20));
    return ++ended > 0;
  });
  timer.start();
  ASSERT_TRUE(support::eventually([&] { return begun > ended; }));
  timer.stop();
  const int ticks = begun;
  EXPECT_EQ(ended, ticks);

  timer.start();
  std::atomic<bool> later_timer_ran = false;
  Timer later(milliseconds(5), [&] { return !(later_timer_ran = true); });
  later.start();
  ASSERT_TRUE(support::eventually([&] { return later_timer_ran.load(); }));
  EXPECT_EQ(begun, ticks);
}

}  // namespace
}  // namespace cordon
