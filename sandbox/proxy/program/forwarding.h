// Carrying one request to a server, and its response back with the secret taken out.

#pragma once

#include <string>
#include <vector>

#include "dial.h"

namespace cordon::proxy {

/// A client's request, of which the start of the body may have been read.
struct Request {
  MessageReader reader{MessageReader::Kind::request};
  std::string body;
};

/// The head as it goes to `destination`, framed for the request's body.
std::string outgoing_head(Head head, const Request& request, const Destination& destination, const Link& link,
                          bool is_tls);

/// Sends what is left of the body. It then watches for the client's going away, until it is interrupted.
Task<> send_rest(Connection& connection, Stream& client, Request& request, Stream& server);

/// Skips interim responses.
Task<MessageReader> read_response(Stream& server, bool is_for_head);

/// With `secret_forms`, they are masked, and a body that is packed is unpacked for that.
Task<> pass_response(Stream& server, MessageReader& response, Stream& client, const Head& request,
                     bool keeps_alive, std::vector<std::string> secret_forms);

/// A whole response of the proxy's own, after which the connection closes.
std::string own_response(int status, std::string_view type, std::string_view body);

}  // namespace cordon::proxy
