// Reads an endpoint's error: its cause, and what would help. Each service words these in its own way.

#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "delegate/model/redactor.h"

namespace cordon::model {

struct Usage {
  int64_t prompt = 0;
  int64_t completion = 0;
};

struct Fault {
  enum class Kind {
    lasting,
    /// The same request may succeed later.
    passing,
    /// The request must be shorter.
    overflow,
    /// The model wrote a call that the server could not parse.
    garbled_call,
    /// The endpoint does not take `fields` in an assistant's message.
    refuses_fields,
    /// It wants `reasoning_content` in each.
    wants_reasoning,
  };

  Kind kind = Kind::lasting;
  /// One line without the key.
  std::string message;
  /// With `overflow`: the share of the request that would have fitted, if the endpoint says.
  std::optional<double> share_that_fits;
  /// The wait that the endpoint asks for, or 0.
  std::chrono::seconds retry_after{0};
  std::vector<std::string_view> fields;
  /// What the failed attempts cost, as far as the endpoint says.
  Usage usage;
};

/// `top` is the body as JSON, or null.
Fault read_fault(long status, const boost::json::value& top, std::string_view body, const Redactor& redactor);

}  // namespace cordon::model
