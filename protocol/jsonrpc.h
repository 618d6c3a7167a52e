// Parses and formats JSON-RPC 2.0 as MCP narrows it: an id is a string or an integer, and params are an
// object.

#pragma once

#include <cstddef>
#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/io.h"

namespace cordon::protocol {

inline constexpr size_t max_message_bytes = 32 * mib;
inline constexpr size_t max_message_depth = 64;

enum class RpcCode {
  parse_error = -32700,
  invalid_request = -32600,
  method_not_found = -32601,
  invalid_params = -32602,
  internal_error = -32603,
  /// Only in the handshake era.
  resource_not_found = -32002,
  header_mismatch = -32020,
  unsupported_version = -32022,
};

struct RpcError {
  RpcCode code = RpcCode::internal_error;
  std::string message;
  boost::json::object data;
};

template <class T = void>
using RpcResult = std::expected<T, RpcError>;

template <class... Args>
std::unexpected<RpcError> rpc_fail(RpcCode code, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(RpcError{code, fmt::format(format, std::forward<Args>(args)...)});
}

struct Message {
  enum class Kind { request, notification, response };

  Kind kind = Kind::request;
  /// Null in a notification.
  boost::json::value id;
  std::string method;
  boost::json::object params;
  /// Of a response that is no error.
  std::optional<boost::json::object> result;
};

/// Parses one message or batch, after any byte order mark. Every number in the result is finite.
RpcResult<boost::json::value> parse_json(std::string_view text);
RpcResult<Message> to_message(boost::json::value value);

bool is_id(const boost::json::value& value);
/// The id of a message that may be malformed otherwise, or null.
boost::json::value id_of(const boost::json::value& message);

RpcError message_too_large();

// Each gives one line of JSON, without a newline. A null id is left out, as MCP's schema has it.
std::string format_result(const boost::json::value& id, boost::json::object result);
std::string format_error(const boost::json::value& id, const RpcError& error);
std::string format_request(const boost::json::value& id, std::string_view method, boost::json::object params);
std::string format_notification(std::string_view method, boost::json::object params);

/// Finds the id of a message that cannot be parsed, so that the error reaches the call that waits for it.
/// It follows only strings and brackets, in constant memory. Many clients put the id last.
class IdScanner {
 public:
  void feed(std::string_view bytes);
  /// The top-level "id", or null.
  const boost::json::value& id() const { return id_; }

 private:
  void end_member();

  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  /// The start of the current top-level member, as in `"id": 7`.
  std::string member_;
  boost::json::value id_;
};

}  // namespace cordon::protocol
