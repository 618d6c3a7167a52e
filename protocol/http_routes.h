// Decides what each HTTP request means: where it goes, or why it is refused. Nothing here touches a socket.

#pragma once

#include <expected>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/dispatcher.h"
#include "protocol/http_access.h"
#include "protocol/http_approach.h"
#include "protocol/http_credentials.h"
#include "protocol/http_message.h"

namespace cordon::protocol {

inline constexpr std::string_view mcp_path = "/mcp";
inline constexpr size_t max_page_body_bytes = 64 * kib;

/// Where the body of an admitted request goes.
struct Destination {
  /// Null for the dispatcher.
  Pages* pages = nullptr;
  Approach approach;
  Caller caller;
};

struct Router {
  const ServerIdentity& identity;
  HttpAccess access;
  Credentials credentials;
  Frontage frontage;
  /// The paths that have a service.
  std::vector<std::string> endpoints{std::string(mcp_path)};
  /// May be null.
  Pages* monitoring = nullptr;

  /// Admits or answers a request by its head alone, so that no body is read from a client that is not
  /// admitted.
  std::expected<Destination, HttpResponse> route(const HttpRequest& head, std::string_view peer);
};

struct AcceptedForms {
  bool json = false;
  bool event_stream = false;
};
AcceptedForms accepted_forms(const HttpRequest& request);

Delivery delivery_of(const HttpRequest& request, const Destination& destination);

HttpStatus status_of(Ending ending);

}  // namespace cordon::protocol
