#include "protocol/json_writer.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>
#include <string_view>
#include <utility>

#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>
#include <fmt/core.h>
#include <fmt/format.h>

#include "base/crypto.h"
#include "base/memory.h"

namespace cordon::protocol {

namespace json = boost::json;

namespace {

using ByteBlock = uint8_t __attribute__((vector_size(16)));
static_assert(std::endian::native == std::endian::little, "plain_length() maps low bits to early bytes");

/// Takes a byte or a block of them.
auto needs_escape(auto bytes) {
  return (bytes < ' ') | (bytes == '"') | (bytes == '\\');
}

/// The number of bytes before the first that needs an escape.
size_t plain_length(ByteBlock block) {
  const auto [early, late] = std::bit_cast<std::array<uint64_t, 2>>(needs_escape(block));
  return (early != 0 ? std::countr_zero(early) : 64 + std::countr_zero(late)) / 8;
}

/// Like write_escaped(), gives the end of what it wrote.
char* write_escape(char* out, char byte) {
  constexpr std::string_view letters_of_controls = "uuuuuuuubtnufruuuuuuuuuuuuuuuuuu";
  const char letter = byte == '"' || byte == '\\' ? byte : letters_of_controls[byte];
  *out++ = '\\';
  *out++ = letter;
  return letter == 'u' ? fmt::format_to(out, "{:04x}", static_cast<int>(byte)) : out;
}

/// `out` has json_string_room() for `text`.
char* write_escaped(char* out, std::string_view text) {
  const char* const end = text.end();
  const char* at = text.begin();
  // A block is copied whole, and written over from its first escape on.
  for (ByteBlock block; at + sizeof block <= end;) {
    std::memcpy(&block, at, sizeof block);
    std::memcpy(out, &block, sizeof block);
    if (const size_t plain = plain_length(block); plain < sizeof block) {
      out = write_escape(out + plain, at[plain]);
      at += plain + 1;
    } else {
      out += sizeof block;
      at += sizeof block;
    }
  }
  // The last block overlaps what is written. If nothing in it is escaped, it can be written again.
  if (ByteBlock last; text.size() >= sizeof last) {
    std::memcpy(&last, end - sizeof last, sizeof last);
    if (plain_length(last) == sizeof last) {
      out += end - at;
      std::memcpy(out - sizeof last, &last, sizeof last);
      return out;
    }
  }
  for (; at < end; ++at) {
    if (needs_escape(static_cast<uint8_t>(*at)) != 0) {
      out = write_escape(out, *at);
    } else {
      *out++ = *at;
    }
  }
  return out;
}

template <class Text>
void append_quoted(Text& json, std::string_view text) {
  constexpr size_t piece_size = 512;
  std::array<char, json_string_room(piece_size)> buffer;
  char* end = buffer.data();
  *end++ = '"';
  for (; text.size() > piece_size; text.remove_prefix(piece_size)) {
    end = write_escaped(end, text.substr(0, piece_size));
    json.append(std::string_view(buffer.data(), end));
    end = buffer.data();
  }
  end = write_escaped(end, text);
  *end++ = '"';
  json.append(std::string_view(buffer.data(), end));
}

/// The JSON of a value that prewritten() made, and null for any other.
const json::string* if_prewritten(const json::value& value) {
  const json::array* marked = value.if_array();
  if (marked == nullptr || marked->size() != 2 || !marked->front().is_double()) return nullptr;
  return std::isnan(marked->front().get_double()) ? marked->back().if_string() : nullptr;
}

/// An estimate of the JSON's size that is nearly always enough, so that megabytes are not moved to a larger
/// buffer.
size_t likely_size(const json::value& value) {
  size_t size = 24;
  if (const json::string* text = value.if_string()) {
    size += text->size() + text->size() / 8;
  } else if (const json::string* written = if_prewritten(value)) {
    size += written->size();
  } else if (const json::array* items = value.if_array()) {
    for (const json::value& item : *items) size += likely_size(item);
  } else if (const json::object* members = value.if_object()) {
    for (const auto& member : *members) size += member.key().size() + likely_size(member.value());
  }
  return size;
}

void append_value(std::string& out, const json::value& value) {
  if (const json::string* text = value.if_string()) {
    append_quoted(out, *text);
  } else if (const json::string* written = if_prewritten(value)) {
    out.append(written->data(), written->size());
  } else if (const json::array* items = value.if_array()) {
    out += '[';
    for (const json::value& item : *items) {
      if (&item != items->begin()) out += ',';
      append_value(out, item);
    }
    out += ']';
  } else if (const json::object* members = value.if_object()) {
    out += '{';
    for (const json::key_value_pair& member : *members) {
      if (&member != members->begin()) out += ',';
      append_quoted(out, member.key());
      out += ':';
      append_value(out, member.value());
    }
    out += '}';
  } else if (value.is_int64()) {
    out += fmt::format_int(value.get_int64()).c_str();
  } else if (value.is_uint64()) {
    out += fmt::format_int(value.get_uint64()).c_str();
  } else if (value.is_double()) {
    out += json::serialize(value);
  } else {
    out += value.is_null() ? "null" : value.get_bool() ? "true" : "false";
  }
}

void hash_value(Sha256& hash, const boost::json::value& value);

void hash_object(Sha256& hash, const boost::json::object& object) {
  std::map<std::string_view, const boost::json::value*> members;
  for (const auto& member : object) members[member.key()] = &member.value();
  hash.update("{");
  for (std::string_view comma; const auto& [name, value] : members) {
    hash.update(std::exchange(comma, ","));
    hash.update(boost::json::serialize(boost::json::string_view(name)));
    hash.update(":");
    hash_value(hash, *value);
  }
  hash.update("}");
}

// The protocol bounds the depth.
void hash_value(Sha256& hash, const boost::json::value& value) {
  if (value.is_object()) return hash_object(hash, value.get_object());
  // Boost would write 0.5 as 5E-1.
  if (value.is_double()) return hash.update(fmt::format("{}", value.get_double()));
  if (!value.is_array()) return hash.update(boost::json::serialize(value));
  hash.update("[");
  for (std::string_view comma; const boost::json::value& item : value.get_array()) {
    hash.update(std::exchange(comma, ","));
    hash_value(hash, item);
  }
  hash.update("]");
}

}  // namespace

std::string write_json(json::object message) {
  const json::value value(std::move(message));
  std::string out;
  out.reserve(likely_size(value));
  prefault(out.data(), out.capacity());
  append_value(out, value);
  return out;
}

void append_json_string(json::string& json, std::string_view text) {
  append_quoted(json, text);
}

char* write_json_string(char* out, std::string_view text) {
  *out++ = '"';
  out = write_escaped(out, text);
  *out++ = '"';
  return out;
}

// A prewritten value is marked by a NaN, which no parsed JSON can hold.
json::value prewritten(json::string json) {
  json::array marked;
  marked.emplace_back(std::numeric_limits<double>::quiet_NaN());
  marked.emplace_back(std::move(json));
  return marked;
}

std::string canonical_digest(const boost::json::object& object) {
  Sha256 hash;
  hash_object(hash, object);
  return hash.finish();
}

}  // namespace cordon::protocol
