#pragma once

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "support/daemon.h"
#include "support/machine.h"

namespace cordon {

/// A stdio client that reads the server's messages one by one, so that a test can answer its questions.
class AskedClient {
 public:
  AskedClient(const support::Project& project, std::vector<std::string> flags, const std::string& folder,
              std::string_view capability)
      : child_(command_line(std::move(flags)), project.environment, folder) {
    capabilities_[capability].emplace_object();
  }

  /// Enters the handshake era, and gives the instructions. Until then calls are modern.
  std::string initialize() {
    initialized_ = true;
    send({{"id", 0}, {"method", "initialize"}, {"params", {{"capabilities", capabilities_}}}});
    return std::string(next().at_pointer("/result/instructions").as_string());
  }

  /// Sends a call, and gives the next message.
  boost::json::value call(std::string_view tool, const boost::json::object& arguments,
                          boost::json::object params = {}) {
    params["name"] = tool;
    params["arguments"] = arguments;
    if (!initialized_) {
      params["_meta"] = {{"io.modelcontextprotocol/protocolVersion", "2026-07-28"},
                         {"io.modelcontextprotocol/clientCapabilities", capabilities_}};
    }
    send({{"id", ++last_id}, {"method", "tools/call"}, {"params", std::move(params)}});
    return next();
  }

  /// Answers a request of the server's, and gives the next message.
  boost::json::value answer(const boost::json::value& question, const boost::json::object& result) {
    send({{"id", question.at("id")}, {"result", result}});
    return next();
  }

  void send(boost::json::object message) {
    message["jsonrpc"] = "2.0";
    child_.write(boost::json::serialize(message) + "\n");
  }
  boost::json::value next() { return boost::json::parse(child_.read_line()); }
  support::Child& process() { return child_; }

  int last_id = 0;

 private:
  static std::vector<std::string> command_line(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {support::cordon_program(), "--stdio"});
    return flags;
  }

  support::Child child_;
  boost::json::object capabilities_;
  bool initialized_ = false;
};

inline boost::json::object choosing(std::string_view decision) {
  return {{"action", "accept"}, {"content", boost::json::object{{"decision", decision}}}};
}

inline support::Reply reply_in(const boost::json::value& message) {
  return support::Reply(message.at("result").as_object());
}

/// The params with which a modern client repeats a call that gave `input_required`.
inline boost::json::object repeating(const boost::json::value& message, const boost::json::object& result) {
  boost::json::object params{{"requestState", message.at_pointer("/result/requestState")}};
  params["inputResponses"]
      .emplace_object()[message.at_pointer("/result/inputRequests").as_object().begin()->key()] = result;
  return params;
}

}  // namespace cordon
