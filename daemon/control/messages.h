// What a terminal can ask a daemon, and the answers.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"

namespace cordon::control {

/// Raise it with any change to the types below. A daemon can outlive an upgrade.
inline constexpr int64_t channel_version = 1;

struct Ports {
  uint16_t host_port = 0;
  uint16_t sandbox_port = 0;
};

struct Question {
  /// "status" gives a Status, and "output" an Output. "flush", which writes out the activity log, "kill",
  /// "publish", "unpublish", "forward" and "unforward" give null.
  std::string verb;
  /// For "output" and "kill".
  std::string command_id;
  Ports ports;
};

struct Client {
  /// What it calls itself, and who its token stands for. Either may be empty.
  std::string name;
  std::string caller;
  uint64_t calls = 0;
  int64_t last_seen_ms = 0;
};

struct RunningCommand {
  std::string command_id;
  /// The start of the line, as the agent wrote it.
  std::string cmd;
  std::string caller;
  int64_t elapsed_ms = 0;
  std::vector<uint16_t> ports;
};

struct Status {
  std::string version;
  int64_t started_ms = 0;
  /// "stdio", or the URL.
  std::string transport;
  std::string toolset;
  std::string permission_mode;
  /// Empty where commands are refused.
  std::string tier;
  std::vector<Client> clients;
  std::vector<RunningCommand> commands;
  std::vector<Ports> published;
  std::vector<Ports> forwarded;
};

/// The start of a command's line, and the end of each of its streams.
struct Output {
  std::string cmd;
  std::string out;
  std::string errors;
};

// These two exist for Question, Status and Output.
template <class Message>
boost::json::value to_json(const Message& message);
template <class Message>
Result<Message> from_json(const boost::json::value& value);

/// One line of the channel, in either direction, with its newline.
std::string encode_line(const Result<boost::json::value>& content);
/// Gives the error that the line carries, or one about its form or version.
Result<boost::json::value> decode_line(std::string_view line);

}  // namespace cordon::control
