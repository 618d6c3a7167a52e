// HTTP/1 messages. Beast reads them, and every head and every frame that is sent on is written anew, so that
// no other parser sees bytes that it might split differently.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace cordon::proxy {

struct Head {
  struct Field {
    std::string name;
    std::string value;
  };

  /// Of a request.
  std::string method;
  std::string target;
  /// Of a response.
  int status = 0;
  std::string reason;

  bool is_http_10 = false;
  std::vector<Field> fields;

  /// The values of that name, joined by commas.
  std::string get(std::string_view name) const;
  /// `names` are in lower case, with spaces between them.
  void erase(std::string_view names);
  void set(std::string name, std::string value);
  /// Takes out the fields that concern one connection, and those that frame the body.
  void erase_hop_fields();

  /// With the empty line that ends it.
  std::string text() const;
};

/// Reads one message, piece by piece.
class MessageReader {
 public:
  enum class Kind { request, response, response_without_body };

  explicit MessageReader(Kind kind);
  MessageReader(MessageReader&&) noexcept;
  MessageReader& operator=(MessageReader&&) noexcept;
  ~MessageReader();

  /// Gives how many bytes it took. The rest must come again, with more after them. It stops after the head,
  /// and at the message's end. Malformed input is `invalid_argument`.
  Result<size_t> put(std::string_view bytes, std::string& body);
  /// The stream has ended, which is an error unless that ends the body.
  Result<> finish();

  bool has_head() const;
  bool is_done() const;

  // These need the head.
  Head& head();
  const Head& head() const;
  /// Nothing where chunks or the stream's end frame the body.
  std::optional<uint64_t> length() const;
  bool keeps_alive() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Nothing for empty `bytes`, since that chunk would end the body.
std::string as_chunk(std::string_view bytes);
inline constexpr std::string_view last_chunk = "0\r\n\r\n";

}  // namespace cordon::proxy
