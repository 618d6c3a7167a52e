// The interface through which named tokens and OAuth plug into the HTTP server.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "protocol/http_message.h"

namespace cordon::protocol {

/// Where a request comes from and how it reached us. Forwarded headers count only when they are trusted.
struct Approach {
  /// The client's IP address.
  std::string address;
  /// This server as the client knows it, such as "https://cordon.example", with no slash at its end.
  std::string base_url;
  /// The MCP endpoint that was asked for, below `base_url`.
  std::string endpoint = "/mcp";
};

/// Pages or endpoints beside MCP's. They are asked on the HTTP server's thread, and must not block it.
class Pages {
 public:
  virtual ~Pages() = default;

  virtual bool serves(std::string_view /*path*/) const { return false; }

  /// Answers a request for such a path, by calling `done` once, from any thread. The body is at most 64 KiB.
  virtual void serve(const HttpRequest& /*request*/, const Approach& /*approach*/,
                     const std::function<void(HttpResponse)>& done) {
    done({.status = HttpStatus::not_found});
  }
};

/// A source of bearer tokens. The HTTP server asks each of its authorities in turn, on its own thread, so
/// nothing here may wait for longer than a local lookup takes. Its pages need no token, and it makes its
/// own Origin and CORS decisions for them.
class Authority : public Pages {
 public:
  /// The caller that the token stands for, such as "token:laptop", or nothing if it is not a live token of
  /// this authority. The name is no secret, and stays the same when a token is refreshed. An error means that
  /// the authority cannot tell, and the request is refused.
  virtual Result<std::optional<std::string>> identify(std::string_view token, const Approach& approach) = 0;

  /// Asked every second about each caller that `identify` has named. Once it says yes, the caller's pending
  /// calls and running commands end. A token that merely awaits its refresh is not revoked.
  virtual bool has_revoked(std::string_view /*caller*/) { return false; }

  /// Whether this authority makes a token mandatory for every request.
  virtual bool is_in_force() { return true; }

  /// Whether its tokens might be guessed. If so, it is not asked about those from an address that has sent
  /// too many wrong ones.
  virtual bool is_guessable() const { return false; }

  /// Parameters to add to the `WWW-Authenticate: Bearer` challenge, such as `resource_metadata="..."`.
  virtual std::string challenge(const Approach& /*approach*/) const { return {}; }
};

}  // namespace cordon::protocol
