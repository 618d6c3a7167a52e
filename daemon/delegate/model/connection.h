// The HTTP connection to the model's endpoint.

#pragma once

#include <chrono>
#include <expected>
#include <memory>
#include <stop_token>
#include <string>

#include "delegate/model/fault.h"
#include "settings/settings.h"

namespace cordon::model {

struct Response {
  long status = 0;
  std::string body;
  /// From Retry-After, in either of its forms. 0 without one.
  std::chrono::seconds retry_after{0};
};

/// Where `api_base` has its chat completions. A query stays at the end.
std::string completions_url(std::string_view api_base);

/// POSTs to the endpoint through libcurl, keeping the connection between requests. It follows no redirect,
/// which would take the key elsewhere. For one thread at a time.
class Connection {
 public:
  /// Loads and opens nothing yet.
  explicit Connection(const settings::ModelSettings& settings);
  ~Connection();

  /// Returns at once when `stop` is requested. A fault's message may still hold the key.
  std::expected<Response, Fault> post(const std::string& body, const std::stop_token& stop);

 private:
  class Handles;

  const settings::ModelSettings& settings_;
  std::unique_ptr<Handles> handles_;
};

}  // namespace cordon::model
