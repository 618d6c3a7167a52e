#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"

namespace cordon::tools {

/// A call that continues from this one, ready to run.
struct NextAction {
  std::string tool;
  boost::json::object arguments;
};

struct Image {
  std::string mime_type;
  std::string bytes;
};

/// Clients show a model either the text or the fields, so each must be complete alone.
struct Success {
  /// `structuredContent`, without `ok`, `warnings` and `next_action`.
  boost::json::object fields;
  /// Plain text, one block each. Warnings and the next action follow in a block of their own.
  std::vector<std::string> text;
  std::optional<Image> image;
  std::vector<std::string> warnings;
  std::optional<NextAction> next_action;
};

struct Failure {
  /// Implicit, so that TRY and fail() work in a handler.
  Failure(Error cause) : error(std::move(cause)) {}

  /// Its message is the text form, so it says all that a model needs from `details`.
  Error error;
  boost::json::object details;
  /// Fields that stand beside `ok` and `error`.
  boost::json::object fields;
  std::optional<NextAction> next_action;
};

using Outcome = std::expected<Success, Failure>;

boost::json::object to_json(const NextAction& action);

/// The CallToolResult. Bytes that are not UTF-8, in any string, become U+FFFD.
boost::json::object to_call_result(Outcome outcome);

}  // namespace cordon::tools
