#include "commands/running/output.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/io.h"

namespace cordon::commands {
namespace {

constexpr size_t read_bytes = 64 * kib;
constexpr int wide_pipe_bytes = 512 * kib;
constexpr size_t raw_end_bytes = 16;

}  // namespace

Output::Output(Fd source, Spool& spool) : source_(std::move(source)), raw_spool_(&spool) {}

Output::Output(Fd source, Screen& screen) : source_(std::move(source)), screen_(&screen) {}

Output::Output(Fd source, Screen& screen, Spool& spool, size_t columns, bool wraps)
    : Output(std::move(source), screen) {
  cleaner_.emplace(columns, wraps, [&spool](std::string_view text) { spool.append(text); });
}

void Output::watch(Loop& loop, std::function<void()> ready) {
  watch_.emplace(loop, source_.get(), Watch::For::reading, std::move(ready));
}

bool Output::read(size_t limit) {
  std::array<char, read_bytes> buffer;
  size_t total = 0;
  while (!ended_ && total < limit) {
    const ssize_t count = ::read(source_.get(), buffer.data(), buffer.size());
    if (count < 0 && errno == EAGAIN) break;
    if (count <= 0) {
      ended_ = true;
      watch_.reset();
      break;
    }
    take({buffer.data(), static_cast<size_t>(count)});
    total += count;
  }
  return total > 0;
}

void Output::take(std::string_view bytes) {
  if (raw_spool_ == nullptr) return parser_.feed(bytes, *this);
  raw_spool_->append(bytes);
  raw_end_ = bytes.substr(bytes.size() - std::min(bytes.size(), raw_end_bytes));
  // A full pipe means bulk output. In a wider one the command writes on while this is spooled.
  if (bytes.size() == read_bytes && !std::exchange(pipe_widened_, true)) {
    ::fcntl(source_.get(), F_SETPIPE_SZ, wide_pipe_bytes);
  }
}

void Output::flush() {
  if (cleaner_) cleaner_->flush();
}

void Output::finish() {
  ended_ = true;
  watch_.reset();
  parser_.finish(*this);
  flush();
}

std::string_view Output::before_cursor() const {
  return cleaner_ ? cleaner_->before_cursor() : std::string_view(raw_end_).substr(raw_end_.rfind('\n') + 1);
}

void Output::text(std::string_view text) {
  screen_->text(text);
  if (cleaner_) cleaner_->text(text);
}

void Output::carriage_return() {
  screen_->carriage_return();
  if (cleaner_) cleaner_->carriage_return();
}

void Output::backspace() {
  screen_->backspace();
  if (cleaner_) cleaner_->backspace();
}

void Output::escape(char intermediate, char final) {
  screen_->escape(intermediate, final);
  if (cleaner_) cleaner_->escape(intermediate, final);
}

void Output::sequence(const ControlSequence& sequence) {
  screen_->sequence(sequence);
  if (cleaner_) cleaner_->sequence(sequence);
}

}  // namespace cordon::commands
