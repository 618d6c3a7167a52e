#include "tools/declare/parameter.h"

#include <algorithm>
#include <cmath>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/format.h>

#include "base/text.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

bool has_maximum(const Rules& rules) {
  return rules.max != Rules().max;
}

json::object string_schema(const Rules& rules) {
  json::object schema{{"type", "string"}};
  if (!rules.choices.empty()) schema["enum"] = json::array(rules.choices.begin(), rules.choices.end());
  return schema;
}

json::object type_schema(const Parameter& parameter) {
  switch (parameter.type) {
    case ParameterType::string:
      return string_schema(parameter.rules);
    case ParameterType::integer: {
      json::object schema{{"type", "integer"}};
      if (parameter.rules.min != 0) schema["minimum"] = parameter.rules.min;
      if (has_maximum(parameter.rules)) schema["maximum"] = parameter.rules.max;
      return schema;
    }
    case ParameterType::boolean:
      return {{"type", "boolean"}};
    case ParameterType::string_list:
      return {{"type", "array"}, {"items", string_schema(parameter.rules)}};
    case ParameterType::string_map:
      return {{"type", "object"}, {"additionalProperties", string_schema(parameter.rules)}};
    case ParameterType::object_list:
      return {{"type", "array"}, {"items", input_schema(*parameter.rules.members)}};
    case ParameterType::object:
      break;
  }
  return {{"type", "object"}};
}

std::unexpected<Error> wrong_value(const Parameter& parameter, std::string_view wanted,
                                   const json::value& value) {
  return fail(Code::invalid_argument, "`{}` must be {}, not {}.", parameter.name, wanted,
              excerpt(json::serialize(value), 80));
}

/// What a string spells as JSON, or else the value itself.
json::value unquote(const json::value& value) {
  if (!value.is_string()) return value;
  json::error_code error;
  json::value parsed = json::parse(value.get_string(), error);
  return error ? value : parsed;
}

Result<json::value> as_string(const Parameter& parameter, json::value value) {
  if (value.is_int64() || value.is_uint64() || value.is_bool()) value = json::serialize(value);
  if (!value.is_string()) return wrong_value(parameter, "a string", value);
  const auto& choices = parameter.rules.choices;
  if (choices.empty()) return value;
  for (const std::string_view choice : choices) {
    if (equals_ignoring_case(choice, value.get_string())) return json::value(choice);
  }
  return wrong_value(parameter, fmt::format("one of {}", fmt::join(choices, ", ")), value);
}

Result<json::value> as_integer(const Parameter& parameter, const json::value& given) {
  json::value value = unquote(given);
  if (const double* real = value.if_double();
      real != nullptr && std::abs(*real) < 9e15 && std::trunc(*real) == *real) {
    value = static_cast<int64_t>(*real);
  }
  const Rules& rules = parameter.rules;
  if (value.is_int64() && value.get_int64() >= rules.min && value.get_int64() <= rules.max) return value;
  return wrong_value(parameter,
                     has_maximum(rules) ? fmt::format("an integer from {} to {}", rules.min, rules.max)
                                        : fmt::format("a 64-bit integer of at least {}", rules.min),
                     given);
}

Result<json::value> as_boolean(const Parameter& parameter, const json::value& value) {
  if (value.is_bool()) return value;
  if (value.is_string()) {
    const std::string word = to_lower(trim(value.get_string()));
    if (word == "true" || word == "false") return json::value(word == "true");
  }
  return wrong_value(parameter, "true or false", value);
}

Result<json::value> as_list(const Parameter& parameter, const json::value& given) {
  json::value value = unquote(given);
  const auto is_string = [](const json::value& item) { return item.is_string(); };
  // A string that is no JSON list of strings, such as the glob "[1]", is a list of one.
  if (given.is_string() && !(value.is_array() && std::ranges::all_of(value.get_array(), is_string))) {
    value = json::array(1, given);
  }
  if (!value.is_array()) return wrong_value(parameter, "a list of strings", given);
  for (json::value& item : value.get_array()) item = TRY(as_string(parameter, item));
  return value;
}

Result<json::value> as_object(const Parameter& parameter, const json::value& given) {
  json::value value = unquote(given);
  if (!value.is_object()) return wrong_value(parameter, "an object", given);
  if (parameter.type == ParameterType::object) return value;
  for (json::key_value_pair& member : value.get_object()) {
    auto text = as_string(parameter, member.value());
    if (!text) return wrong_value(parameter, "an object whose values are strings", given);
    member.value() = std::move(*text);
  }
  return value;
}

Result<json::value> as_object_list(const Parameter& parameter, const json::value& given) {
  json::value value = unquote(given);
  if (value.is_object()) value = json::array(1, value);
  if (!value.is_array()) return wrong_value(parameter, "a list of objects", given);
  size_t number = 0;
  for (json::value& item : value.get_array()) {
    ++number;
    if (!item.is_object()) return wrong_value(parameter, "a list of objects", given);
    auto checked = check_arguments(*parameter.rules.members, std::move(item.get_object()));
    if (!checked)
      return fail(Code::invalid_argument, "In entry {} of `{}`: {}", number, parameter.name,
                  checked.error().message);
    item = std::move(*checked);
  }
  return value;
}

Result<json::value> coerce(const Parameter& parameter, json::value value) {
  switch (parameter.type) {
    case ParameterType::string:
      return as_string(parameter, std::move(value));
    case ParameterType::integer:
      return as_integer(parameter, value);
    case ParameterType::boolean:
      return as_boolean(parameter, value);
    case ParameterType::string_list:
      return as_list(parameter, value);
    case ParameterType::object_list:
      return as_object_list(parameter, value);
    case ParameterType::string_map:
    case ParameterType::object:
      break;
  }
  return as_object(parameter, value);
}

std::unexpected<Error> unknown_argument(std::span<const Parameter> parameters, std::string_view name) {
  std::vector<std::string> known;
  for (const Parameter& parameter : parameters) known.emplace_back(parameter.name);
  return fail(Code::invalid_argument, "There is no argument `{}`. This tool takes {}.", excerpt(name, 80),
              known.empty() ? "none" : join(known, ", "));
}

}  // namespace

json::object input_schema(std::span<const Parameter> parameters) {
  json::object properties;
  json::array required;
  for (const Parameter& parameter : parameters) {
    json::object property = type_schema(parameter);
    if (!parameter.description.empty()) property["description"] = parameter.description;
    if (!parameter.default_value.is_null()) property["default"] = parameter.default_value;
    properties[parameter.name] = std::move(property);
    if (parameter.rules.required) required.emplace_back(parameter.name);
  }
  json::object schema{{"type", "object"}, {"properties", std::move(properties)}};
  if (!required.empty()) schema["required"] = std::move(required);
  return schema;
}

Result<json::object> check_arguments(std::span<const Parameter> parameters, json::object arguments) {
  json::object checked;
  for (json::key_value_pair& argument : arguments) {
    if (argument.value().is_null()) continue;
    const std::string_view name = argument.key();
    const auto parameter = std::ranges::find(parameters, name, &Parameter::name);
    // Ignoring it would turn a misspelt `dry_run` into a real edit.
    if (parameter == parameters.end()) return unknown_argument(parameters, name);
    json::value value = TRY(coerce(*parameter, std::move(argument.value())));
    checked[name] = std::move(value);
  }
  for (const Parameter& parameter : parameters) {
    if (parameter.rules.required && !checked.contains(parameter.name)) {
      return fail(Code::invalid_argument, "`{}` is required.", parameter.name);
    }
  }
  return checked;
}

}  // namespace cordon::tools
