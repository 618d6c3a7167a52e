#include "delegate/toolbox.h"

#include <array>

#include <boost/json/serialize.hpp>

#include "audit/log.h"
#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"
#include "delegate/model/context.h"
#include "delegate/task_command.h"
#include "delegate/task_patch.h"
#include "settings/settings.h"

namespace cordon::delegate {
namespace {

constexpr size_t max_tool_output_bytes = 128 * kib;

struct PrivateTool {
  std::string_view name;
  /// Whose arguments it takes.
  std::string_view coding_name;
  /// Empty for that tool's own.
  std::string_view description;
  /// The arguments that the model is told of. A small model's context is short.
  std::string_view shown;
  /// An argument that gets a lower default, for the same reason.
  std::string_view bound;
  int64_t bound_default = 0;
};

constexpr auto private_tools = std::to_array<PrivateTool>({
    {"workspace_list", "list_files", "", "path glob include_ignored max_results cursor", "max_results", 300},
    {"workspace_search", "search_text", "Find the lines that match, like ripgrep. Skips what Git ignores.",
     "query path regex case_sensitive glob context_lines max_results cursor", "max_results", 100},
    {"workspace_read", "read_file", "Read a text file, or a range of its lines, with its sha256.",
     "path start_line end_line line_offset max_bytes", "max_bytes", 32 * kib},
    {"workspace_patch", "apply_patch", "", "patch expected_sha256"},
    {"workspace_command", "exec_command",
     "Run a bash command line in the sandbox, to its end. With wait_for it returns at that output, and the "
     "command goes on in the background, as a server should.",
     "cmd workdir timeout_ms stdin env wait_for max_output_bytes", "max_output_bytes", 16 * kib},
});

/// The engines' messages name the coding tools, so a model may well call them by those names.
const PrivateTool* find_private_tool(std::string_view name) {
  const auto* found = std::ranges::find_if(
      private_tools, [&](const PrivateTool& tool) { return tool.name == name || tool.coding_name == name; });
  return found == private_tools.end() ? nullptr : found;
}

tools::Outcome run_checked(Site& site, const PrivateTool& tool, const model::ToolCall& call,
                           const std::string& key) {
  if (!call.fault.empty()) return fail(Code::invalid_argument, "Nothing was done. {}", call.fault);
  boost::json::object arguments =
      TRY(tools::check_arguments(coding_tool(tool.coding_name).parameters, call.arguments));
  if (!tool.bound.empty()) arguments.emplace(tool.bound, tool.bound_default);
  if (tool.coding_name == "apply_patch") return apply_task_patch(site, arguments, key);
  if (tool.coding_name == "exec_command")
    return tools::Success{.text = {TRY(run_task_command(site, std::move(arguments))).text}};
  return site.run(tool.coding_name, site.reading(), arguments);
}

}  // namespace

boost::json::array private_tool_list() {
  boost::json::array list;
  for (const PrivateTool& tool : private_tools) {
    const tools::Tool& coding = coding_tool(tool.coding_name);
    std::vector<tools::Parameter> parameters;
    for (const std::string_view name : split(tool.shown, ' ')) {
      tools::Parameter& shown =
          parameters.emplace_back(*std::ranges::find(coding.parameters, name, &tools::Parameter::name));
      if (name == tool.bound) shown.default_value = tool.bound_default;
      if (name == "expected_sha256")
        shown.description =
            "Required for each existing file that the patch changes: its path, and its sha256 from "
            "workspace_read";
    }
    boost::json::object function{
        {"name", tool.name},
        {"description", tool.description.empty() ? coding.info.description : tool.description}};
    function["parameters"] = tools::input_schema(parameters);
    list.push_back(boost::json::object{{"type", "function"}, {"function", std::move(function)}});
  }
  return list;
}

std::string text_for_model(const tools::Outcome& outcome) {
  if (!outcome) {
    const Error& error = outcome.error().error;
    std::string text = fmt::format("{}: {}", describe(error.code).name, error.message);
    if (error.code != Code::permission_required) return text;
    return text.substr(0, text.find(" Ask the user")) +
           " You cannot ask for permissions. Work another way, or stop and say what is needed.";
  }
  std::vector<std::string> parts = outcome->text;
  std::erase(parts, "");
  for (const std::string& warning : outcome->warnings) parts.push_back("Warning: " + warning);
  if (const PrivateTool* next =
          outcome->next_action ? find_private_tool(outcome->next_action->tool) : nullptr)
    parts.push_back(
        fmt::format("For more: {} {}", next->name, boost::json::serialize(outcome->next_action->arguments)));
  return join(parts, "\n");
}

tools::Outcome on_record(audit::Log* audit, const Task& task, std::string_view tool,
                         const boost::json::object& arguments, const std::function<tools::Outcome()>& work) {
  if (audit == nullptr) return work();
  const auto entry = TRY(audit->start({.tool = std::string(tool), .caller = caller_name(task)}, arguments));
  tools::Outcome outcome = work();
  audit::Ending ending{.outcome = "ok", .result_digest = sha256_hex(text_for_model(outcome))};
  if (!outcome) {
    const CodeInfo& code = describe(outcome.error().error.code);
    ending.outcome = audit::outcome_of_failure(code.category);
    ending.error_code = code.name;
  }
  entry->end(ending);
  return outcome;
}

std::string run_private_tool(Site& site, const model::ToolCall& call, const std::string& key,
                             audit::Log* audit) {
  const PrivateTool* tool = find_private_tool(call.name);
  if (tool == nullptr) {
    std::string text = fmt::format("There is no tool \"{}\". There are:", excerpt(call.name, 80));
    for (const PrivateTool& known : private_tools) text.append(" ").append(known.name);
    return text;
  }
  const tools::Outcome outcome = on_record(audit, site.task, tool->name, call.arguments,
                                           [&] { return run_checked(site, *tool, call, key); });
  const model::Redactor redactor(site.engines.settings.model.api_key);
  return model::cut_middle(redactor.text(to_valid_utf8(text_for_model(outcome))), max_tool_output_bytes);
}

}  // namespace cordon::delegate
