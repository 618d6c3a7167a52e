#include "setup/launch/documents.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"
#include "base/text.h"

namespace cordon::launch {
namespace {

namespace json = boost::json;

Result<std::optional<json::value>> whole_value(const std::string& text, const setup::ConfigFormat& format) {
  if (&format == &setup::toml_format) return format.find(text, {});
  // The JSON reader finds only members.
  const std::array key{std::string("all")};
  return format.find("{\"all\":" + text + "\n}", key);
}

bool is_listed_in(const json::array& list, const json::value& item) {
  return std::ranges::find(list, item) != list.end();
}

void replay_in_list(json::array& list, const json::array& before, const json::array& after) {
  const auto was_removed = [&](const json::value& item) {
    return is_listed_in(before, item) && !is_listed_in(after, item);
  };
  list.erase(std::remove_if(list.begin(), list.end(), was_removed), list.end());
  for (const json::value& item : after) {
    if (!is_listed_in(before, item) && !is_listed_in(list, item)) list.push_back(item);
  }
}

}  // namespace

Result<Document> parse_document(std::string_view bytes, const setup::ConfigFormat& format,
                                std::string_view name) {
  const auto refuse = [&](std::string_view why) {
    return fail(Code::invalid_argument, "Cannot use {}: {}.", name, why);
  };
  const Result<Text> text = decode_text(bytes);
  if (!text) return refuse(text.error().message);
  if (trim(text->utf8).empty()) return Document();
  const auto whole = whole_value(text->utf8, format);
  if (!whole) return refuse(whole.error().message);
  json::value value = whole->value_or(nullptr);
  if (!value.is_object()) return refuse("it holds no object of settings");
  return std::move(value.get_object());
}

Result<std::string> document_text(const Document& document, const setup::ConfigFormat& format) {
  if (&format != &setup::toml_format) return setup::pretty_json(document);
  std::string text;
  for (const json::key_value_pair& member : document) {
    const std::array key{std::string(member.key())};
    text += TRY(format.set("", key, member.value()));
  }
  return text;
}

const json::value* value_at(const Document& document, Way keys) {
  const json::object* holder = &document;
  const json::value* found = nullptr;
  for (const std::string_view key : keys) {
    found = holder != nullptr ? holder->if_contains(key) : nullptr;
    holder = found != nullptr ? found->if_object() : nullptr;
  }
  return found;
}

std::string text_at(const Document& document, Way keys) {
  const json::value* found = value_at(document, keys);
  return found != nullptr && found->is_string() ? std::string(found->get_string()) : "";
}

void impose(Document& document, const Document& values) {
  replay_changes(document, {}, values);
}

void replay_changes(Document& document, const Document& before, const Document& after) {
  for (const json::key_value_pair& member : before) {
    if (after.contains(member.key())) continue;
    json::value* own = document.if_contains(member.key());
    if (own == nullptr) continue;
    const bool has_own_changes = *own != member.value();
    if (has_own_changes && own->is_object() && member.value().is_object()) {
      replay_changes(own->get_object(), member.value().get_object(), {});
    } else {
      document.erase(member.key());
    }
  }
  for (const json::key_value_pair& member : after) {
    const json::value& wanted = member.value();
    const json::value old = before.contains(member.key()) ? before.at(member.key()) : json::value();
    if (old == wanted) continue;
    json::value& own = document[member.key()];
    if (own.is_object() && wanted.is_object()) {
      replay_changes(own.get_object(), old.is_object() ? old.get_object() : Document(), wanted.get_object());
    } else if (own != old && own.is_array() && wanted.is_array()) {
      replay_in_list(own.get_array(), old.is_array() ? old.get_array() : json::array(), wanted.get_array());
    } else {
      own = wanted;
    }
  }
}

}  // namespace cordon::launch
