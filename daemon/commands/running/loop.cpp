#include "commands/running/loop.h"

#include <csignal>
#include <cstdint>
#include <mutex>
#include <thread>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "base/log.h"

namespace cordon::commands {
namespace {

namespace asio = boost::asio;
using Executor = asio::io_context::executor_type;
using Descriptor = asio::posix::basic_stream_descriptor<Executor>;
using SteadyTimer = asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Executor>;

void run_until_stopped(asio::io_context& context) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  ::pthread_setname_np(::pthread_self(), "commands");
  const auto keep_running = asio::make_work_guard(context);
  while (!context.stopped()) {
    try {
      context.run();
    } catch (const std::exception& error) {
      log::error("while serving a command: {}", error.what());
    }
  }
}

}  // namespace

struct Loop::State {
  /// Held while any task runs.
  std::mutex turn;
  asio::io_context context{1};
  /// Asio opens its own descriptors for the first timer. This one makes a lack of them show at the start.
  SteadyTimer first_timer{context};
  std::thread thread{run_until_stopped, std::ref(context)};
};

Loop::Loop() : state_(std::make_unique<State>()) {}

Loop::~Loop() {
  stop();
}

void Loop::post(std::move_only_function<void()> task) {
  asio::post(state_->context, [&turn = state_->turn, task = std::move(task)]() mutable {
    const std::scoped_lock lock(turn);
    std::exchange(task, nullptr)();
  });
}

void Loop::dispatch(std::move_only_function<void()> task) {
  const std::unique_lock lock(state_->turn, std::try_to_lock);
  if (!lock) return post(std::move(task));
  std::exchange(task, nullptr)();
}

void Loop::stop() {
  if (!state_->thread.joinable()) return;
  try {
    post([this] { state_->context.stop(); });
  } catch (const std::exception&) {
    state_->context.stop();
  }
  state_->thread.join();
}

struct Watch::State {
  std::mutex& turn;
  Descriptor descriptor;
  Descriptor::wait_type direction;
  std::function<void()> ready;

  static void wait(const std::shared_ptr<State>& state) {
    state->descriptor.async_wait(state->direction, [state](const boost::system::error_code& error) {
      const std::scoped_lock lock(state->turn);
      if (error || !state->descriptor.is_open()) return;
      state->ready();
      if (state->descriptor.is_open()) wait(state);
    });
  }
};

Watch::Watch(Loop& loop, int fd, For direction, std::function<void()> ready)
    : state_(std::make_shared<State>(State{
          loop.state_->turn, Descriptor(loop.state_->context, fd),
          direction == For::reading ? Descriptor::wait_read : Descriptor::wait_write, std::move(ready)})) {
  State::wait(state_);
}

Watch::~Watch() {
  state_->descriptor.release();
}

struct Timer::State {
  std::mutex& turn;
  SteadyTimer timer;
  /// Asio cannot cancel a wait that is already due, so each one checks that it is still the latest.
  uint64_t latest = 0;
};

Timer::Timer(Loop& loop)
    : state_(std::make_shared<State>(State{loop.state_->turn, SteadyTimer(loop.state_->context)})) {}

Timer::~Timer() = default;

void Timer::start(Clock::duration delay, std::function<void()> task) {
  state_->timer.expires_after(delay);
  state_->timer.async_wait([&turn = state_->turn, weak = std::weak_ptr(state_), number = ++state_->latest,
                            task = std::move(task)](const boost::system::error_code& /*error*/) {
    const std::scoped_lock lock(turn);
    const auto is_latest = [&] {
      const auto state = weak.lock();
      return state && state->latest == number;
    };
    if (is_latest()) task();
  });
}

void Timer::cancel() {
  ++state_->latest;
  state_->timer.cancel();
}

}  // namespace cordon::commands
