// Reads an endpoint's JSON, in which anything may be missing or of another type.

#pragma once

#include <cstdint>
#include <string_view>

#include <boost/json/value.hpp>

namespace cordon::model {

/// Null where the text is not JSON.
boost::json::value parse_leniently(std::string_view text);
/// Null where there is nothing.
const boost::json::value& at(const boost::json::value& value, std::string_view pointer);
/// Empty for anything but a string.
std::string_view text_at(const boost::json::value& value, std::string_view pointer);
/// 0 for anything but a count.
int64_t count_at(const boost::json::value& value, std::string_view pointer);

}  // namespace cordon::model
