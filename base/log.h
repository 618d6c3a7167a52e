// The log: one line on stderr for each message. Control characters in a message are made visible.

#pragma once

#include <string_view>
#include <utility>

#include <fmt/core.h>

namespace cordon::log {

enum class Level { debug, info, warning, error };
/// `json` is an object with `time`, `level` and `message` on each line.
enum class Format { text, json };

void set_level(Level level);
void set_format(Format format);
Format current_format();
/// From now on, a line for which stderr has no room is dropped, and counted in the next that has.
void never_wait();
bool enabled(Level level);
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(Level::debug)) write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

/// Where stderr leads to systemd's journal, what starts a line of this level, such as "<4>". Otherwise empty.
std::string_view journal_prefix(Level level);

}  // namespace cordon::log
