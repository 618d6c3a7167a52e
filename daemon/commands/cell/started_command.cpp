#include "commands/cell/started_command.h"

#include <poll.h>

#include <algorithm>
#include <exception>
#include <iterator>

#include "base/io.h"
#include "base/log.h"

namespace cordon::cell {
namespace {

using commands::Attachment;
using commands::Remaining;

/// A process in an uninterruptible wait, as on a dead network mount, must not hold up the checks for ever.
constexpr int kill_wait_ms = 10'000;

/// A layer that throws must not keep the others from their turn.
template <class Step>
void for_each_attachment(const StartedCommand::Attachments& attachments, Step step) {
  for (const auto& attachment : attachments) {
    try {
      step(*attachment);
    } catch (const std::exception& error) {
      log::error("while finishing a command: {}", error.what());
    }
  }
}

}  // namespace

commands::Diagnostics StartedCommand::take_diagnostics() {
  commands::Diagnostics all;
  for_each_attachment(attachments_, [&](Attachment& attachment) {
    std::ranges::move(attachment.take_diagnostics(), std::back_inserter(all));
  });
  return all;
}

std::string StartedCommand::how_to_reach(uint16_t port) const {
  for (const auto& attachment : attachments_) {
    if (std::string advice = attachment->how_to_reach(port); !advice.empty()) return advice;
  }
  return fmt::format("It is at localhost:{} on your machine.", port);
}

commands::Diagnostics StartedCommand::check(Remaining remaining) {
  had_last_check_ = remaining == Remaining::nothing;
  for_each_attachment(attachments_, [&](Attachment& attachment) { attachment.check(remaining); });
  return take_diagnostics();
}

commands::Diagnostics StartedCommand::finish(Remaining remaining) {
  if (remaining != Remaining::nothing) {
    process_.kill();
    pollfd ended{.fd = process_.ended_fd(), .events = POLLIN};
    if (retry_interrupted([&] { return ::poll(&ended, 1, kill_wait_ms); }) != 1)
      log::warning("a command was killed, but the kernel has yet to end it");
  }
  commands::Diagnostics found = had_last_check_ ? commands::Diagnostics() : check(Remaining::nothing);
  for_each_attachment(attachments_, [](Attachment& attachment) { attachment.release(); });
  std::ranges::move(take_diagnostics(), std::back_inserter(found));
  attachments_.clear();
  return found;
}

}  // namespace cordon::cell
