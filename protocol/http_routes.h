#pragma once

#include <optional>
#include <string_view>

#include "protocol/dispatcher.h"
#include "protocol/http_access.h"
#include "protocol/http_message.h"

// What each HTTP request means. Nothing here does I/O.
namespace cordon::protocol {

inline constexpr std::string_view mcp_path = "/mcp";

/// Answers a request from its head alone, so that no body is read from a client that is not admitted.
/// Gives nothing for an admitted POST to the MCP endpoint, whose body goes to the dispatcher.
std::optional<HttpResponse> route(const HttpRequest& head, const HttpAccess& access,
                                  const ServerIdentity& identity);

struct AcceptedForms {
  bool json = false;
  bool event_stream = false;
};
AcceptedForms accepted_forms(const HttpRequest& request);

/// `peer` is the client's address without its port, since a cancellation comes on another connection.
Delivery delivery_of(const HttpRequest& request, std::string_view peer, const HttpAccess& access);

HttpStatus status_of(Ending ending);

}  // namespace cordon::protocol
