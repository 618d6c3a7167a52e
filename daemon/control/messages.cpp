#include "control/messages.h"

#include <boost/describe/class.hpp>
#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>
#include <boost/json/value_to.hpp>

#include "base/text.h"

namespace cordon::control {

namespace json = boost::json;

BOOST_DESCRIBE_STRUCT(Ports, (), (host_port, sandbox_port))
BOOST_DESCRIBE_STRUCT(Question, (), (verb, command_id, ports))
BOOST_DESCRIBE_STRUCT(Client, (), (name, caller, calls, last_seen_ms))
BOOST_DESCRIBE_STRUCT(RunningCommand, (), (command_id, cmd, caller, elapsed_ms, ports))
BOOST_DESCRIBE_STRUCT(Status, (),
                      (version, started_ms, transport, toolset, permission_mode, tier, clients, commands,
                       published, forwarded))
BOOST_DESCRIBE_STRUCT(Output, (), (cmd, out, errors))

namespace {

std::unexpected<Error> malformed_message() {
  return fail(Code::internal_error, "A message between the terminal and the daemon was malformed.");
}

}  // namespace

template <class Message>
json::value to_json(const Message& message) {
  return json::value_from(message);
}

template <class Message>
Result<Message> from_json(const json::value& value) {
  auto message = json::try_value_to<Message>(value);
  if (!message) return malformed_message();
  return std::move(*message);
}

template json::value to_json(const Question&);
template json::value to_json(const Status&);
template json::value to_json(const Output&);
template Result<Question> from_json(const json::value&);
template Result<Status> from_json(const json::value&);
template Result<Output> from_json(const json::value&);

std::string encode_line(const Result<json::value>& content) {
  json::object line{{"version", channel_version}};
  if (content) {
    line["content"] = *content;
  } else {
    line["error"] = content.error().message;
    line["code"] = describe(content.error().code).name;
  }
  return to_valid_utf8(json::serialize(line)) + "\n";
}

Result<json::value> decode_line(std::string_view line) {
  json::error_code error;
  json::value parsed = json::parse(line, error);
  if (error || !parsed.is_object()) return malformed_message();
  json::object& fields = parsed.get_object();
  if (fields["version"] != channel_version) {
    return fail(Code::internal_error, "The daemon is of another release of Cordon. Restart its client.");
  }
  if (!fields["error"].is_string()) return std::move(fields["content"]);
  Code code = Code::internal_error;
  for (const Code known : {Code::invalid_argument, Code::not_found, Code::command_not_found,
                           Code::permission_denied, Code::sandbox_unavailable}) {
    if (fields["code"] == json::string(describe(known).name)) code = known;
  }
  return fail(code, "{}", std::string_view(fields["error"].get_string()));
}

}  // namespace cordon::control
