// Writes JSON, for a message or for a digest. A message gets the same bytes as from boost::json::serialize(),
// which takes several times as long over text.

#pragma once

#include <string>
#include <string_view>

#include <boost/json/object.hpp>
#include <boost/json/value.hpp>

namespace cordon::protocol {

/// One line of JSON, with room to append a newline.
std::string write_json(boost::json::object message);

/// Appends `text` in quotes, escaped. Bytes above ASCII pass as they are.
void append_json_string(boost::json::string& json, std::string_view text);

/// The most that write_json_string() writes for a text of that size: two quotes, and \u0000 for each byte.
constexpr size_t json_string_room(size_t size) {
  return size * 6 + 2;
}
/// As append_json_string(), into a buffer that has that room. Gives the end of what it wrote.
char* write_json_string(char* out, std::string_view text);

/// A value that write_json() writes as `json`, so that a result need not be built as a tree first.
/// No string and no parsed message can pass for one.
boost::json::value prewritten(boost::json::string json);

/// The SHA-256, in hex, of the object as JSON with no white space and with each object's members in the byte
/// order of their names. Strings escape only what JSON requires, and numbers take their shortest form.
std::string canonical_digest(const boost::json::object& object);

}  // namespace cordon::protocol
