#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/json/value.hpp>

#include "base/error.h"

// The arguments of a tool: their JSON Schema, and the checking of what a client sends.
namespace cordon::tools {

enum class ParameterType { string, integer, boolean, string_list, string_map, object, object_list };

struct Parameter;

struct Rules {
  bool required = false;
  /// For integers. A negative one is refused unless `min` allows it.
  int64_t min = 0;
  int64_t max = std::numeric_limits<int64_t>::max();
  /// For strings and lists of them.
  std::vector<std::string_view> choices;
  /// It limits the size of the result. A call that gives more than its default is not held to the usual
  /// bound.
  bool is_limit = false;
  /// For a list of objects: their members.
  const std::vector<Parameter>* members = nullptr;
};

/// One argument of a tool. Its schema, its parsing and its row in the reference all come from this.
struct Parameter {
  std::string_view name;
  std::string_view description;
  ParameterType type = ParameterType::string;
  Rules rules;
  /// Null where there is none to show.
  boost::json::value default_value;
};

/// A flat JSON Schema: one `type` for each property, and no references or unions.
boost::json::object input_schema(std::span<const Parameter> parameters);

/// Checks arguments against the parameters and gives them back with exactly the declared types.
/// Null counts as absent, and an unambiguous string ("5", "true", a JSON array) is converted.
Result<boost::json::object> check_arguments(std::span<const Parameter> parameters,
                                            boost::json::object arguments);

}  // namespace cordon::tools
