#include "support/daemon.h"

#include <stdexcept>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/text.h"
#include "support/machine.h"

namespace cordon::support {
namespace {

namespace json = boost::json;

std::vector<std::string> stdio_command(const Project& project, const std::vector<std::string>& flags,
                                       std::vector<std::string> argv) {
  if (argv.empty()) argv.push_back(cordon_program());
  argv.insert(argv.end(), {"--stdio", "--workspace", project.workspace});
  argv.insert(argv.end(), flags.begin(), flags.end());
  return argv;
}

const json::value* find_field(const json::object& result, std::string_view pointer) {
  json::error_code missing;
  return result.at("structuredContent").find_pointer("/" + std::string(pointer), missing);
}

template <class T>
const T& require_field(const T* found, const json::object& result, std::string_view pointer) {
  if (found != nullptr) return *found;
  throw std::runtime_error(
      fmt::format("{} is missing or mistyped in {}", pointer, excerpt(json::serialize(result), 4000)));
}

}  // namespace

std::string Reply::text() const {
  std::vector<std::string> blocks;
  for (const json::value& block : result_.at("content").as_array()) {
    if (block.at("type") == "text") blocks.emplace_back(block.at("text").as_string());
  }
  return join(blocks, "\n");
}

bool Reply::has(std::string_view pointer) const {
  return find_field(result_, pointer) != nullptr;
}

const json::value& Reply::at(std::string_view pointer) const {
  return require_field(find_field(result_, pointer), result_, pointer);
}

std::string Reply::str(std::string_view pointer) const {
  return std::string(require_field(at(pointer).if_string(), result_, pointer));
}

int64_t Reply::number(std::string_view pointer) const {
  return require_field(at(pointer).if_int64(), result_, pointer);
}

bool Reply::flag(std::string_view pointer) const {
  return require_field(at(pointer).if_bool(), result_, pointer);
}

std::vector<std::string> Reply::each(std::string_view pointer, std::string_view member) const {
  std::vector<std::string> values;
  for (const json::value& item : require_field(at(pointer).if_array(), result_, pointer)) {
    values.emplace_back(item.at(member).as_string());
  }
  return values;
}

std::ostream& operator<<(std::ostream& stream, const Reply& reply) {
  return stream << excerpt(json::serialize(reply.result_.at("structuredContent")), 4000);
}

Daemon::Daemon(const Project& project, const std::vector<std::string>& flags,
               std::vector<std::string> program)
    : child_(stdio_command(project, flags, std::move(program)), project.environment, project.workspace) {}

int64_t Daemon::send(std::string_view method, json::object params) {
  const json::object request{
      {"jsonrpc", "2.0"}, {"id", next_id_}, {"method", method}, {"params", std::move(params)}};
  child_.write(json::serialize(request) + "\n");
  return next_id_++;
}

json::object Daemon::receive(int64_t id) {
  while (!responses_.contains(id)) {
    json::object message = std::move(json::parse(child_.read_line()).as_object());
    if (message.contains("method")) {
      notifications_.push_back(std::move(message));
    } else if (const json::value* key = message.if_contains("id"); key != nullptr && key->is_int64()) {
      const int64_t answered = key->get_int64();
      responses_[answered] = std::move(message);
    } else {
      throw std::runtime_error("a response to no request: " + json::serialize(message));
    }
  }
  return std::move(responses_.extract(id).mapped());
}

Reply Daemon::call(std::string_view tool, json::object arguments) {
  json::object response = receive(send("tools/call", {{"name", tool}, {"arguments", std::move(arguments)}}));
  if (!response.contains("result")) throw std::runtime_error("no result: " + json::serialize(response));
  return Reply(std::move(response["result"].as_object()));
}

Reply Daemon::exec(std::string_view cmd, json::object more) {
  more["cmd"] = cmd;
  more.emplace("yield_time_ms", 45000);
  return call("exec_command", std::move(more));
}

Reply Daemon::follow(const Reply& reply) {
  return call(reply.str("next_action/tool"), reply.at("next_action/arguments").as_object());
}

}  // namespace cordon::support
