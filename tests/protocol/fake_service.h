#pragma once

#include <deque>
#include <mutex>
#include <stdexcept>
#include <string>

#include <boost/json/serialize.hpp>

#include "protocol/service.h"
#include "support/child.h"

namespace cordon::protocol {

/// Four tools: `echo` answers with its arguments, `hold` leaves the call to the test, `throw` throws, and
/// `forget` never answers.
class FakeService : public Service {
 public:
  const ServerIdentity& identity() const override { return identity_; }
  const boost::json::array& tools() const override { return tools_; }
  bool has_tool(std::string_view name) const override {
    return name == "echo" || name == "hold" || name == "throw" || name == "forget";
  }
  void instructions(const ClientAbilities& /*client*/, std::function<void(std::string)> done) override {
    done("Be kind.");
  }

  void call_tool(ToolCall call) override {
    if (call.name == "echo") call.respond(std::move(call.arguments));
    if (call.name == "throw") throw std::runtime_error("out of luck");
    const std::lock_guard lock(mutex_);
    if (call.name == "hold") held_.push_back(std::move(call));
  }

  /// Waits for the next call of `hold`.
  ToolCall take_held() {
    const auto arrived = [&] {
      const std::lock_guard lock(mutex_);
      return !held_.empty();
    };
    if (!support::eventually(arrived)) throw std::runtime_error("no call arrived");
    const std::lock_guard lock(mutex_);
    ToolCall call = std::move(held_.front());
    held_.pop_front();
    return call;
  }

 private:
  ServerIdentity identity_{"fake", "Fake", "1.2.3"};
  boost::json::array tools_ = boost::json::array(1, boost::json::object{{"name", "echo"}});
  std::mutex mutex_;
  std::deque<ToolCall> held_;
};

inline std::string request_text(int id, std::string_view method, boost::json::object params = {}) {
  return boost::json::serialize(
      boost::json::object{{"jsonrpc", "2.0"}, {"id", id}, {"method", method}, {"params", std::move(params)}});
}

inline std::string call_text(int id, std::string_view tool, boost::json::object meta = {}) {
  return request_text(id, "tools/call", {{"name", tool}, {"_meta", std::move(meta)}});
}

inline std::string cancel_text(int id) {
  return R"({"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":)" +
         std::to_string(id) + "}}";
}

inline boost::json::object modern_meta(std::string_view version = "2026-07-28") {
  return {{"io.modelcontextprotocol/protocolVersion", version},
          {"io.modelcontextprotocol/clientCapabilities", boost::json::object()}};
}

}  // namespace cordon::protocol
