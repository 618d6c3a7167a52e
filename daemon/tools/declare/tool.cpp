#include "tools/declare/tool.h"

#include <algorithm>
#include <iterator>

namespace cordon::tools {

namespace json = boost::json;

namespace detail {

Parameter shape_of(const std::string& initial) {
  Parameter parameter{.type = ParameterType::string};
  if (!initial.empty()) parameter.default_value = initial;
  return parameter;
}

Parameter shape_of(int64_t initial) {
  return {.type = ParameterType::integer, .default_value = initial};
}

Parameter shape_of(bool initial) {
  return {.type = ParameterType::boolean, .default_value = initial};
}

Parameter shape_of(const StringList& /*initial*/) {
  return {.type = ParameterType::string_list};
}

Parameter shape_of(const StringMap& /*initial*/) {
  return {.type = ParameterType::string_map};
}

Parameter shape_of(const json::object& /*initial*/) {
  return {.type = ParameterType::object};
}

Parameter shape_of(const json::array& /*initial*/) {
  return {.type = ParameterType::object_list};
}

void read_into(json::array& field, const json::value& value) {
  field = value.as_array();
}

void read_into(std::string& field, const json::value& value) {
  field = std::string_view(value.as_string());
}

void read_into(int64_t& field, const json::value& value) {
  field = value.as_int64();
}

void read_into(bool& field, const json::value& value) {
  field = value.as_bool();
}

void read_into(StringList& field, const json::value& value) {
  field.clear();
  for (const json::value& item : value.as_array()) read_into(field.emplace_back(), item);
}

void read_into(StringMap& field, const json::value& value) {
  field.clear();
  for (const json::key_value_pair& member : value.as_object()) read_into(field[member.key()], member.value());
}

void read_into(json::object& field, const json::value& value) {
  field = value.as_object();
}

}  // namespace detail

Result<json::object> read_arguments(const Tool& tool, json::object arguments) {
  if (tool.adapt) TRY(tool.adapt(arguments));
  return check_arguments(tool.parameters, std::move(arguments));
}

const Tool* find_tool(const std::vector<Tool>& tools, std::string_view name) {
  const auto found = std::ranges::find(tools, name, [](const Tool& tool) { return tool.info.name; });
  return found == tools.end() ? nullptr : &*found;
}

std::vector<Tool> join_groups(std::initializer_list<std::vector<Tool> (*)()> groups) {
  std::vector<Tool> all;
  for (const auto group : groups) std::ranges::move(group(), std::back_inserter(all));
  return all;
}

json::object to_json(const Tool& tool) {
  const Annotations& hints = tool.info.annotations;
  return {{"name", tool.info.name},
          {"title", tool.info.title},
          {"description", tool.info.description},
          {"inputSchema", input_schema(tool.parameters)},
          {"annotations", json::object{{"readOnlyHint", hints.read_only},
                                       {"destructiveHint", hints.destructive},
                                       {"idempotentHint", hints.idempotent},
                                       {"openWorldHint", hints.open_world}}},
          // Claude Code would otherwise hide the tool until the model searches for it.
          {"_meta", json::object{{"anthropic/alwaysLoad", true}}}};
}

}  // namespace cordon::tools
