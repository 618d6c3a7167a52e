#include "tools/declare/fields.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include <boost/json/serialize.hpp>

#include "base/clock.h"
#include "base/io.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/json_writer.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

void repair_strings(json::value& value) {
  if (json::string* text = value.if_string()) {
    if (!is_utf8(*text)) *text = to_valid_utf8(*text);
  } else if (json::array* items = value.if_array()) {
    for (json::value& item : *items) repair_strings(item);
  } else if (json::object* members = value.if_object()) {
    for (json::key_value_pair& member : *members) repair_strings(member.value());
  }
}

class ObjectWriter final : public FieldWriter {
 public:
  void key(std::string_view name) override { keyed_ = &open_.back()->get_object()[name]; }
  void text(std::string_view value) override { next() = value; }
  void integer(int64_t value) override { next() = value; }
  void flag(bool value) override { next() = value; }
  void other(const json::value& value) override { next() = value; }
  void begin_object() override { open_.emplace_back(&next())->emplace_object(); }
  void end_object() override { open_.pop_back(); }
  void begin_list() override { open_.emplace_back(&next())->emplace_array(); }
  void end_list() override { open_.pop_back(); }

  json::object finish() {
    repair_strings(top_);
    return std::move(top_.get_object());
  }

 private:
  json::value& next() {
    json::array* list = open_.back()->if_array();
    return list != nullptr ? list->emplace_back(nullptr) : *keyed_;
  }

  json::value top_ = json::object();
  /// Only the last of these grows, so the others do not move.
  std::vector<json::value*> open_{&top_};
  json::value* keyed_ = nullptr;
};

/// Gathers small pieces in a buffer, since appending to a json::string is a call into the library.
class TextWriter final : public FieldWriter {
 public:
  explicit TextWriter(size_t size_hint) {
    json_.reserve(size_hint);
    prefault(json_.data(), json_.capacity());
  }

  void key(std::string_view name) override {
    begin_value(name.size() + 3);
    *end_++ = '"';
    end_ = std::ranges::copy(name, end_).out;
    *end_++ = '"';
    *end_++ = ':';
    needs_comma_ = false;
  }

  void text(std::string_view value) override {
    if (const size_t room = protocol::json_string_room(value.size()); room < buffer_.size()) {
      begin_value(room);
      end_ = protocol::write_json_string(end_, value);
      return;
    }
    begin_value(0);
    flush();
    json_.reserve(json_.size() + value.size() + value.size() / 8 + kib);
    protocol::append_json_string(json_, value);
  }

  void integer(int64_t value) override {
    constexpr size_t most_digits = 20;
    begin_value(most_digits);
    end_ = std::to_chars(end_, end_ + most_digits, value).ptr;
  }

  void flag(bool value) override { word(value ? "true" : "false"); }

  void other(const json::value& value) override {
    if (value.is_null()) return word("null");
    begin_value(0);
    flush();
    json_.append(json::serialize(value));
  }

  void begin_object() override { open("{"); }
  void end_object() override { close("}"); }
  void begin_list() override { open("["); }
  void end_list() override { close("]"); }

  json::string finish() {
    flush();
    // Only strings have bytes above ASCII, and no escape spans them, so one pass repairs them all.
    if (!is_utf8(json_)) json_ = to_valid_utf8(json_);
    return std::move(json_);
  }

 private:
  /// Writes the comma that is due, and makes room for `bytes` more.
  void begin_value(size_t bytes) {
    if (bytes >= static_cast<size_t>(buffer_.data() + buffer_.size() - end_)) flush();
    if (std::exchange(needs_comma_, true)) *end_++ = ',';
  }

  void word(std::string_view word) {
    begin_value(word.size());
    end_ = std::ranges::copy(word, end_).out;
  }

  void open(std::string_view bracket) {
    word(bracket);
    needs_comma_ = false;
  }

  void close(std::string_view bracket) {
    needs_comma_ = false;
    word(bracket);
  }

  void flush() {
    json_.append(std::string_view(buffer_.data(), end_));
    end_ = buffer_.data();
  }

  json::string json_;
  std::array<char, 8 * kib> buffer_;
  char* end_ = buffer_.data();
  bool needs_comma_ = false;
};

class NameWriter final : public FieldWriter {
 public:
  void key(std::string_view name) override { names.push_back(prefixes_.back() + std::string(name)); }
  void text(std::string_view /*value*/) override {}
  void integer(int64_t /*value*/) override {}
  void flag(bool /*value*/) override {}
  void other(const json::value& /*value*/) override {}
  void begin_object() override { prefixes_.push_back(names.back() + "."); }
  void end_object() override { prefixes_.pop_back(); }
  void begin_list() override {}
  void end_list() override {}

  std::vector<std::string> names;

 private:
  std::vector<std::string> prefixes_{""};
};

}  // namespace

std::string_view TimeFormatter::operator()(int64_t unix_seconds) {
  if (std::exchange(seconds_, unix_seconds) != unix_seconds) text_ = format_time(unix_seconds);
  return text_;
}

json::object to_json_object(const WriteFields& write) {
  ObjectWriter out;
  write(out);
  return out.finish();
}

json::string to_json_text(const WriteFields& write, size_t size_hint) {
  TextWriter out(size_hint);
  out.begin_object();
  write(out);
  out.end_object();
  return out.finish();
}

std::vector<std::string> field_names(const WriteFields& write) {
  NameWriter out;
  write(out);
  return std::move(out.names);
}

}  // namespace cordon::tools
