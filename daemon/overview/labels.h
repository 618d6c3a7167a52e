// The words in which `cordon status`, `log` and `watch` show things. All are safe for a terminal.

#pragma once

#include <string>
#include <vector>

#include "activity/event.h"
#include "control/messages.h"

namespace cordon::overview {

/// In local time, by a format of strftime().
std::string local_time(int64_t unix_ms, const char* format = "%T");
/// Such as "34 ms", "2.5 s" or "3 min".
std::string duration_label(int64_t milliseconds);

/// Such as "run", "read" or "patch", and otherwise the tool's name.
std::string verb_label(const activity::Event& event);
/// Such as "exit 1", "refused" or "running".
std::string result_label(const activity::Event& event);
bool went_wrong(const activity::Event& event);
/// The command line, the path or the changed files.
std::string subject_label(const activity::Event& event);
/// What those three leave out: who called, the reasons, and what changed.
std::vector<std::string> remarks_on(const activity::Event& event);

std::string client_label(const control::Client& client);
/// Such as ":3000 :5173".
std::string ports_label(const std::vector<uint16_t>& ports);
std::string published_url(const control::Ports& ports);

}  // namespace cordon::overview
