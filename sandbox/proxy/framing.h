#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Keeps a plain HTTP connection to one exchange. A second request may be meant for another host, so it must
// reach neither the first one's server nor a further proxy. Both filters are pure: they take the next bytes
// of a stream and give those to send on, or nothing if the stream is malformed.
namespace cordon::proxy {

/// Passes one request's body and drops all that follows.
class OneBody {
 public:
  /// Nothing for a chunked body.
  explicit OneBody(std::optional<uint64_t> bytes);
  std::optional<std::string> operator()(std::string_view bytes);

 private:
  enum class Expect { size_line, chunk_end, trailer, nothing };

  bool take_line(std::string_view line, std::string& passed);

  /// How many bytes of data are still to pass before the next part of the framing.
  uint64_t remaining_;
  Expect expect_;
  std::string line_;
};

/// Makes a response say that the connection closes, so that the client does not use it again.
class ClosingResponse {
 public:
  std::optional<std::string> operator()(std::string_view bytes);

 private:
  std::string head_;
  bool in_body_ = false;
};

}  // namespace cordon::proxy
