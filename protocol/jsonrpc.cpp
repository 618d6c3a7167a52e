#include "protocol/jsonrpc.h"

#include <algorithm>
#include <cmath>

#include <boost/json/parser.hpp>

#include "base/text.h"
#include "protocol/json_writer.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

/// A value takes two bytes to send and some fifty to parse.
constexpr size_t max_message_values = 1'000'000;

/// Counts the places where a value can begin, so an empty array or object counts twice.
bool has_too_many_values(std::string_view text) {
  if (text.size() < max_message_values) return false;
  size_t values = 1;
  bool in_string = false;
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '\\') ++at;
    if (byte == '"') in_string = !in_string;
    if (!in_string && (byte == ',' || byte == '[' || byte == '{')) ++values;
  }
  return values > max_message_values;
}

bool all_finite(const json::value& value) {
  if (const json::array* items = value.if_array()) return std::ranges::all_of(*items, all_finite);
  if (const json::object* members = value.if_object()) {
    return std::ranges::all_of(*members, [](const auto& member) { return all_finite(member.value()); });
  }
  return !value.is_double() || std::isfinite(value.get_double());
}

/// Whether a \uD800 to \uDFFF escape is what the parser stopped at, or just after.
bool near_surrogate(std::string_view text, size_t offset) {
  const size_t start = offset - std::min<size_t>(offset, 8);
  const std::string near = to_lower(text.substr(start, offset - start + 4));
  return std::ranges::any_of(std::string_view("89abcdef"),
                             [&](char digit) { return near.contains(std::string("\\ud") + digit); });
}

std::string why_not_json(std::string_view text, const json::error_code& error, size_t offset) {
  if (error == json::error::too_deep) {
    return fmt::format("the message is nested deeper than the limit of {} levels", max_message_depth);
  }
  if (text.substr(0, 4).contains('\0')) return "the message looks like UTF-16 or UTF-32; send UTF-8";
  if (!is_utf8(text)) return "the message is not valid UTF-8";
  if (error == json::error::incomplete) return "the JSON ends too early";
  if (error == json::error::exponent_overflow) return "a number is out of range";
  if (near_surrogate(text, offset)) {
    return fmt::format("a \\u escape near byte {} is half of a surrogate pair, which is no character",
                       offset);
  }
  return fmt::format("invalid JSON at byte {}, before \"{}\"", offset, excerpt(text.substr(offset), 24));
}

json::object envelope(const json::value& id) {
  json::object message(4);
  message["jsonrpc"] = "2.0";
  if (!id.is_null()) message["id"] = id;
  return message;
}

constexpr size_t max_id_member_bytes = 512;

}  // namespace

RpcResult<json::value> parse_json(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  if (has_too_many_values(text)) {
    return rpc_fail(RpcCode::invalid_request, "The message has more than the limit of {} values",
                    max_message_values);
  }
  json::parse_options options;
  options.max_depth = max_message_depth;
  json::parser parser({}, options);
  json::error_code error;
  const size_t offset = parser.write(text.data(), text.size(), error);
  if (error) return rpc_fail(RpcCode::parse_error, "Parse error: {}", why_not_json(text, error, offset));

  // A number too long for a double is read as infinity, which could not be written back as JSON.
  json::value value = parser.release();
  if (!all_finite(value)) return rpc_fail(RpcCode::parse_error, "Parse error: a number is out of range");
  return value;
}

RpcResult<Message> to_message(json::value value) {
  const auto invalid = [](std::string_view why) {
    return rpc_fail(RpcCode::invalid_request, "Invalid request: {}", why);
  };
  if (!value.is_object()) return invalid("a message must be a JSON object");
  json::object& members = value.get_object();
  if (!members.contains("method") && (members.contains("result") || members.contains("error"))) {
    Message response{.kind = Message::Kind::response, .id = id_of(value)};
    if (json::object* result = members["result"].if_object(); result && !members.contains("error")) {
      response.result = std::move(*result);
    }
    return response;
  }
  if (members["jsonrpc"] != "2.0") return invalid(R"("jsonrpc" must be "2.0")");
  if (!members["method"].is_string()) return invalid(R"("method" must be a string)");

  Message message{.kind = Message::Kind::notification, .method = std::string(members["method"].get_string())};
  if (json::value* id = members.if_contains("id")) {
    if (!is_id(*id)) return invalid(R"("id" must be a string or a 64-bit integer)");
    message.kind = Message::Kind::request;
    message.id = std::move(*id);
  }
  json::value& params = members["params"];
  if (params.is_object()) {
    message.params = std::move(params.get_object());
  } else if (!params.is_null() && message.kind == Message::Kind::request) {
    // Not even an error may answer a notification.
    return invalid(R"("params" must be an object)");
  }
  return message;
}

bool is_id(const json::value& value) {
  return value.is_string() || value.is_int64() || value.is_uint64();
}

json::value id_of(const json::value& message) {
  const json::value* id = message.is_object() ? message.get_object().if_contains("id") : nullptr;
  return id != nullptr && is_id(*id) ? *id : json::value();
}

RpcError message_too_large() {
  return {RpcCode::invalid_request,
          fmt::format("The message is larger than the limit of {} MiB", max_message_bytes / mib)};
}

std::string format_result(const json::value& id, json::object result) {
  json::object message = envelope(id);
  message["result"] = std::move(result);
  return write_json(std::move(message));
}

std::string format_error(const json::value& id, const RpcError& error) {
  json::object body{{"code", std::to_underlying(error.code)}, {"message", to_valid_utf8(error.message)}};
  if (!error.data.empty()) body["data"] = error.data;
  json::object message = envelope(id);
  message["error"] = std::move(body);
  return write_json(std::move(message));
}

std::string format_notification(std::string_view method, json::object params) {
  return format_request(nullptr, method, std::move(params));
}

std::string format_request(const json::value& id, std::string_view method, json::object params) {
  json::object message = envelope(id);
  message["method"] = method;
  message["params"] = std::move(params);
  return write_json(std::move(message));
}

void IdScanner::feed(std::string_view bytes) {
  for (const char byte : bytes) {
    const bool structural = !in_string_;
    if (escaped_) {
      escaped_ = false;
    } else if (byte == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = byte == '\\';
    }

    if (structural && depth_ == 1 && (byte == ',' || byte == '}')) {
      end_member();
    } else if (depth_ > 0 && member_.size() < max_id_member_bytes) {
      member_ += byte;
    }
    if (structural && (byte == '{' || byte == '[')) ++depth_;
    if (structural && (byte == '}' || byte == ']') && depth_ > 0) --depth_;
  }
}

void IdScanner::end_member() {
  if (id_.is_null() && member_.size() < max_id_member_bytes && member_.contains("\"id\"")) {
    if (const auto alone = parse_json("{" + member_ + "}")) id_ = id_of(*alone);
  }
  member_.clear();
}

}  // namespace cordon::protocol
