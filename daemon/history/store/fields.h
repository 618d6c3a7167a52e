// How the history stores a struct: its fields in order, with no names. A number is decimal with a newline, a
// string is its length and bytes, and a list its length and items.
//
// A type takes part through `each_field(Is<Type> auto& value, auto& io)`, which passes its fields to `io`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"

namespace cordon::history {

/// Of a journal's record. The database has a version of its own.
inline constexpr int fields_version = 2;

template <class T, class Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

class FieldWriter {
 public:
  static constexpr int version = fields_version;

  explicit FieldWriter(std::string& out) : out_(out) {}
  void operator()(const auto&... fields) { (put(fields), ...); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_class_v<T>) {
      each_field(value, *this);
    } else {
      const fmt::format_int digits(static_cast<uint64_t>(value));
      out_.append(digits.data(), digits.size()).push_back('\n');
    }
  }
  void put(const std::string& text) {
    put(text.size());
    out_ += text;
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::map<std::string, T>& items) {
    put(items.size());
    for (const auto& [key, value] : items) (*this)(key, value);
  }

  std::string& out_;
};

class FieldReader {
 public:
  FieldReader(std::string_view in, int stored_version) : version(stored_version), in_(in) {}

  const int version;
  void operator()(auto&... fields) { (get(fields), ...); }
  bool complete() const { return sound_ && in_.empty(); }

 private:
  uint64_t number() {
    const size_t end = in_.substr(0, 21).find('\n');
    const auto value =
        end == std::string_view::npos ? std::nullopt : parse_integer<uint64_t>(in_.substr(0, end));
    sound_ &= value.has_value();
    if (value) in_.remove_prefix(end + 1);
    return value.value_or(0);
  }
  size_t length() {
    const uint64_t value = number();
    sound_ &= value <= in_.size();
    return sound_ ? value : 0;
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_class_v<T>) {
      each_field(value, *this);
    } else {
      value = static_cast<T>(number());
    }
  }
  void get(std::string& text) {
    const size_t size = length();
    text = in_.substr(0, size);
    in_.remove_prefix(size);
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (number() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (size_t left = length(); left > 0 && sound_; --left) get(items.emplace_back());
  }
  template <class T>
  void get(std::map<std::string, T>& items) {
    for (size_t left = length(); left > 0 && sound_; --left) {
      std::string key;
      get(key);
      get(items[key]);
    }
  }

  std::string_view in_;
  bool sound_ = true;
};

std::string encode(const auto& value) {
  std::string bytes;
  FieldWriter writer(bytes);
  writer(value);
  return bytes;
}

template <class T>
Result<T> decode(std::string_view bytes, int version = fields_version) {
  T value{};
  FieldReader reader(bytes, version);
  reader(value);
  if (!reader.complete())
    return std::unexpected(Error{Code::internal_error, "a record of the history is damaged", EBADMSG});
  return value;
}

}  // namespace cordon::history
