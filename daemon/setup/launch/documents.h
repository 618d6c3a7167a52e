// A client's settings file as one JSON object, whether it is stored as JSON or as TOML.

#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

#include "base/error.h"
#include "setup/edit/config_text.h"

namespace cordon::launch {

using Document = boost::json::object;
using Way = std::initializer_list<std::string_view>;

/// Takes comments, any line ending and a byte order mark. `name` is the file's, for a message.
Result<Document> parse_document(std::string_view bytes, const setup::ConfigFormat& format,
                                std::string_view name);
Result<std::string> document_text(const Document& document, const setup::ConfigFormat& format);

/// Null where the keys lead to nothing.
const boost::json::value* value_at(const Document& document, Way keys);
/// Empty where they lead to no string.
std::string text_at(const Document& document, Way keys);

/// Sets each of `values`. Objects are entered, and a list gets the items that it lacks.
void impose(Document& document, const Document& values);

/// Makes in `document` the changes that led from `before` to `after`, and leaves the rest as it is.
void replay_changes(Document& document, const Document& before, const Document& after);

}  // namespace cordon::launch
