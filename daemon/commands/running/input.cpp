#include "commands/running/input.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>
#include <utility>

#include "base/broker.h"
#include "base/io.h"
#include "commands/running/types.h"

namespace cordon::commands {
namespace {

constexpr std::string_view ctrl_c = "\x03";
constexpr std::string_view ctrl_d = "\x04";
/// In canonical mode the kernel drops what a line has beyond 4,095 bytes.
constexpr size_t max_canonical_line = 4000;
constexpr int max_repeated_ends = 16;

/// The settings that the program has made, which the master side shares.
termios settings_of(int terminal) {
  termios settings{};
  ::tcgetattr(terminal, &settings);
  return settings;
}

bool ends_line(char byte, const termios& settings) {
  return byte == '\n' || (byte == '\r' && (settings.c_iflag & ICRNL) != 0) ||
         static_cast<cc_t>(byte) == settings.c_cc[VEOF];
}

}  // namespace

Input::Input(Loop& loop, int terminal, Fd pipe)
    : loop_(loop), terminal_(terminal), piped_(static_cast<bool>(pipe)), pipe_(std::move(pipe)) {}

bool Input::is_plain_stream() const {
  return piped_ || (settings_of(terminal_).c_lflag & ICANON) != 0;
}

Result<> Input::write(std::string bytes) {
  if (bytes == ctrl_c && interrupt()) return {};
  if (closed_) return fail(Code::command_closed, "Its stdin is closed, so nothing was written.");
  if (bytes == ctrl_d && piped_) {
    close();
    return {};
  }
  if (queued_bytes() > 0 && queued_bytes() + bytes.size() > max_queued_input_bytes) {
    return fail(Code::command_limit_reached,
                "It has yet to read {} bytes of earlier input, and at most {} may wait, so nothing was "
                "written. Wait for it to read them, or end it with kill_command.",
                queued_bytes(), max_queued_input_bytes);
  }
  queue_ = queued_bytes() == 0 ? std::move(bytes) : queue_.substr(sent_) + bytes;
  sent_ = 0;
  send_queue();
  return {};
}

/// False where the program wants Ctrl-C as a key like any other.
bool Input::interrupt() {
  const termios settings = settings_of(terminal_);
  // Emacs keeps signals on, and moves the interrupt to Ctrl-G.
  if ((settings.c_lflag & ISIG) == 0 || settings.c_cc[VINTR] != ctrl_c[0]) return false;
  if (!piped_) {
    // The kernel acts on Ctrl-C only when it gets there, and unread input can block the way for ever.
    if (const auto other_side = open_terminal_peer(terminal_)) ::tcflush(other_side->get(), TCIFLUSH);
    sent_ = queue_.size();
    line_bytes_ = 0;
  }
  answer(ctrl_c);
  send_queue();
  return true;
}

void Input::supply(std::string bytes, bool stays_open) {
  queue_ = std::move(bytes);
  stays_open ? send_queue() : close();
}

void Input::close() {
  if (std::exchange(closed_, true)) return;
  end_due_ = true;
  send_queue();
}

void Input::repeat_end() {
  if (piped_ || !closed_ || ends_repeated_ == max_repeated_ends) return;
  ++ends_repeated_;
  end_due_ = true;
  send_queue();
}

void Input::answer(std::string_view bytes) const {
  retry_interrupted([&] { return ::write(terminal_, bytes.data(), bytes.size()); });
}

void Input::release() {
  room_.reset();
  writable_.reset();
  pipe_.reset();
  terminal_ = -1;
  std::string().swap(queue_);
  sent_ = 0;
  closed_ = true;
}

void Input::send_queue() {
  if (!(piped_ ? send_to_pipe() : send_to_terminal())) {
    if (errno == EAGAIN) return wait_for_room();
    closed_ = true;
  }
  room_.reset();
  writable_.reset();
  std::string().swap(queue_);
  sent_ = 0;
  if (closed_) pipe_.reset();
}

/// These two are false, with errno set, if something remains.
bool Input::send_to_pipe() {
  while (queued_bytes() > 0) {
    const ssize_t count = ::write(pipe_.get(), queue_.data() + sent_, queued_bytes());
    if (count < 0) return false;
    sent_ += count;
  }
  return true;
}

bool Input::send_to_terminal() {
  while (queued_bytes() > 0 || end_due_) {
    const termios settings = settings_of(terminal_);
    const bool canonical = (settings.c_lflag & ICANON) != 0;
    if (!canonical) line_bytes_ = 0;
    const std::string_view part = std::string_view(queue_).substr(sent_, max_canonical_line - line_bytes_);
    if (part.empty() && (queued_bytes() == 0 || !ends_line(queue_[sent_], settings))) {
      // Within a line, the end-of-file character hands the reader what there is and adds nothing. Only at
      // the start of a line does it end the input.
      if (::write(terminal_, &settings.c_cc[VEOF], 1) < 0) return false;
      if (std::exchange(line_bytes_, 0) == 0) end_due_ = false;
      continue;
    }
    const ssize_t count = ::write(terminal_, queue_.data() + sent_, std::max<size_t>(part.size(), 1));
    if (count < 0) return false;
    for (const char byte : std::string_view(queue_).substr(sent_, count)) {
      line_bytes_ = !canonical || ends_line(byte, settings) ? 0 : line_bytes_ + 1;
    }
    sent_ += count;
  }
  return true;
}

void Input::wait_for_room() {
  if (room_) return;
  if (!piped_) writable_ = duplicate(terminal_).value_or(Fd());
  // With no descriptor to spare, the queue waits for the next write.
  if (!piped_ && !writable_) return;
  room_.emplace(loop_, piped_ ? pipe_.get() : writable_.get(), Watch::For::writing, [this] { send_queue(); });
}

}  // namespace cordon::commands
