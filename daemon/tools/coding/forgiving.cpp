#include "tools/coding/forgiving.h"

#include <algorithm>
#include <array>

#include <boost/json/parse.hpp>

#include "base/text.h"
#include "policy/fields.h"
#include "workspace/files/matcher.h"
#include "workspace/root/nearest.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;

struct OtherNames {
  /// Empty for every tool that has the argument.
  std::string_view tool;
  std::string_view argument;
  /// Separated by spaces.
  std::string_view others;
};

constexpr std::string_view other_path_names =
    "file_path filePath absolute_path dir_path target_file file filename directory";

/// `timeout` is not here, since it means seconds in some tools and milliseconds in others.
constexpr auto other_names = std::to_array<OtherNames>({
    {"", "path", other_path_names},
    {"", "command_id", "session_id"},
    {"read_file", "start_line", "offset"},
    {"read_file", "max_lines", "limit"},
    {"list_dir", "max_entries", "limit"},
    {"list_dir", "max_depth", "depth"},
    {"list_files", "glob", "pattern"},
    {"list_files", "max_results", "limit"},
    {"search_text", "query", "pattern"},
    {"search_text", "glob", "include include_pattern"},
    {"search_text", "context_lines", "context -C"},
    {"search_text", "max_results", "limit head_limit"},
    {"search_text", "regex", "is_regex isRegexp"},
    {"apply_patch", "patch", "input diff"},
    {"exec_command", "cmd", "command"},
    {"exec_command", "workdir", "dir_path directory working_directory"},
    {"write_stdin", "chars", "input text"},
    {"git_log", "max_count", "limit"},
    {"git_log", "ref", "rev"},
    {"git_show", "rev", "ref commit"},
    {"git_blame", "rev", "ref"},
});

/// The members of an entry of `edits`.
constexpr auto other_edit_names = std::to_array<OtherNames>({
    {"", "path", other_path_names},
    {"", "old_text", "old_string old_str oldText oldString"},
    {"", "new_text", "new_string new_str newText newString content file_text"},
    {"", "replace_all", "replaceAll"},
    {"", "start_line", ""},
    {"", "end_line", ""},
});

bool is_given(const json::object& arguments, std::string_view name) {
  const json::value* value = arguments.if_contains(name);
  return value != nullptr && !value->is_null();
}

Result<> rename_argument(json::object& arguments, const OtherNames& names) {
  for (const std::string_view other : split(names.others, ' ')) {
    if (!is_given(arguments, other)) continue;
    json::value value = std::move(arguments[other]);
    arguments.erase(other);
    if (is_given(arguments, names.argument) && arguments[names.argument] != value)
      return fail(Code::invalid_argument, "`{}` and `{}` mean the same and differ. Give only `{}`.", other,
                  names.argument, names.argument);
    arguments[names.argument] = std::move(value);
  }
  return {};
}

/// Gives the member, or null, and removes it.
json::value take_member(json::object& object, std::string_view name) {
  json::value value = object.contains(name) ? std::move(object[name]) : nullptr;
  object.erase(name);
  return value;
}

/// An edit may come by itself, and may carry its own hash or leave its path to the call.
Result<> adapt_edits(json::object& arguments) {
  json::object alone;
  for (const OtherNames& names : other_edit_names) {
    TRY(rename_argument(arguments, names));
    if (is_given(arguments, names.argument)) alone[names.argument] = take_member(arguments, names.argument);
  }
  if (!is_given(arguments, "edits")) {
    if (alone.empty()) return {};
    arguments["edits"] = std::exchange(alone, {});
  }
  json::value& given = arguments["edits"];
  json::error_code error;
  json::value edits = given.is_string() ? json::parse(given.get_string(), error) : given;
  if (edits.is_object()) edits = json::array(1, edits);
  if (!edits.is_array() || !std::ranges::all_of(edits.get_array(), &json::value::is_object)) return {};
  if (alone.size() > (alone.contains("path") ? 1 : 0))
    return fail(Code::invalid_argument, "With `edits`, each edit's members go in its entry of the list.");

  json::value hashes = take_member(arguments, "expected_sha256");
  const bool has_bare_hash = hashes.is_string() && !hashes.get_string().starts_with("{");
  const json::value bare_hash = has_bare_hash ? std::exchange(hashes, nullptr) : nullptr;
  for (json::value& entry : edits.get_array()) {
    json::object& edit = entry.get_object();
    for (const OtherNames& names : other_edit_names) TRY(rename_argument(edit, names));
    if (alone.contains("path")) edit.emplace("path", alone["path"]);
    const json::value hash =
        is_given(edit, "expected_sha256") ? take_member(edit, "expected_sha256") : bare_hash;
    if (hash.is_null() || !edit["path"].is_string()) continue;
    if (hashes.is_null()) hashes.emplace_object();
    const std::string_view path = edit["path"].get_string();
    if (!hashes.is_object() || hashes.get_object().emplace(path, hash).first->value() != hash)
      return fail(Code::invalid_argument, "{} has more than one expected_sha256.", excerpt(path));
  }
  arguments["edits"] = std::move(edits);
  arguments["expected_sha256"] = std::move(hashes);
  return {};
}

/// What takes more than a new name, before the names change.
void adapt_values(std::string_view tool, json::object& arguments) {
  // These only explain the call to a person.
  for (const std::string_view remark : {"description", "explanation", "justification", "instruction"})
    arguments.erase(remark);

  if (tool == "read_file" && is_given(arguments, "offset") &&
      (arguments["offset"] == 0 || arguments["offset"] == "0"))
    arguments["offset"] = 1;
  if (tool == "search_text" && is_given(arguments, "-i")) {
    const json::value ignores_case = take_member(arguments, "-i");
    arguments.emplace("case_sensitive", ignores_case == false || ignores_case == "false");
  }
  if (tool == "search_text") {
    // The result always has the lines, their numbers and their files.
    for (const std::string_view form : {"output_mode", "-n"}) arguments.erase(form);
    for (const std::string_view side : {"-A", "-B"}) {
      const json::value lines = take_member(arguments, side);
      const json::value* given = arguments.if_contains("context_lines");
      if (lines.is_int64() &&
          (given == nullptr || (given->is_int64() && given->get_int64() < lines.get_int64())))
        arguments["context_lines"] = lines;
    }
  }
  // Under this name, an empty one makes a new file.
  if (tool == "apply_patch" && is_given(arguments, "old_string") && arguments["old_string"] == "")
    arguments.erase("old_string");
  // Wherever it has this name, it is a regex.
  if (tool == "search_text" && is_given(arguments, "pattern") && arguments["pattern"].is_string() &&
      !is_given(arguments, "regex") && !is_given(arguments, "is_regex") && !is_given(arguments, "isRegexp")) {
    arguments["regex"] =
        files::Matcher::compile({.text = std::string(arguments["pattern"].get_string()), .regex = true})
            .has_value();
  }
  const json::array* words =
      tool == "exec_command" && is_given(arguments, "command") ? arguments["command"].if_array() : nullptr;
  if (words != nullptr && !words->empty() && std::ranges::all_of(*words, &json::value::is_string)) {
    StringList quoted;
    for (const json::value& word : *words) quoted.push_back(policy::shell_quote(word.get_string()));
    const bool is_shell = words->size() == 3 && (words->at(0) == "bash" || words->at(0) == "sh") &&
                          (words->at(1) == "-c" || words->at(1) == "-lc");
    arguments["command"] = is_shell ? std::string(words->at(2).get_string()) : join(quoted, " ");
  }
}

}  // namespace

Tool forgiving(Tool tool) {
  const auto takes = [&](std::string_view name) {
    return std::ranges::count(tool.parameters, name, &Parameter::name) > 0;
  };
  std::vector<OtherNames> renames;
  std::ranges::copy_if(other_names, std::back_inserter(renames), [&](const OtherNames& names) {
    return names.tool.empty() ? takes(names.argument) : names.tool == tool.info.name;
  });
  tool.adapt = [name = tool.info.name, renames = std::move(renames)](json::object& arguments) -> Result<> {
    adapt_values(name, arguments);
    for (const OtherNames& names : renames) TRY(rename_argument(arguments, names));
    return name == "apply_patch" ? adapt_edits(arguments) : Result<>();
  };

  tool.handler = [handler = std::move(tool.handler)](const Call& call, Respond<> respond) {
    std::string path;
    for (const std::string_view name : {"path", "cwd", "workdir"}) {
      if (const json::value* given = call.arguments.if_contains(name))
        path = std::string_view(given->as_string());
    }
    if (path.empty()) return handler(call, std::move(respond));
    handler(call, [&workspace = call.engines.workspace, path = std::move(path),
                   respond = std::move(respond)](Outcome<> outcome) {
      if (!outcome) workspace::add_nearest_path(outcome.error().error, workspace, path);
      respond(std::move(outcome));
    });
  };
  return tool;
}

}  // namespace cordon::tools
