#include "tools/coding/info_tools.h"

#include <boost/json/serialize.hpp>

#include "base/text.h"
#include "commands/cell/confinement.h"
#include "commands/running/commands.h"
#include "permissions/gate.h"
#include "protocol/serve.h"
#include "settings/settings.h"
#include "tools/coding/catalog.h"
#include "workspace/files/project_context.h"

namespace cordon::tools {
namespace {

struct NoArguments {};

template <class Range>
boost::json::array string_array(const Range& strings) {
  return boost::json::array(strings.begin(), strings.end());
}

/// A value on one line, without JSON's punctuation.
std::string inline_text(const boost::json::value& value) {
  if (value.is_string()) return visible(value.get_string());
  std::vector<std::string> parts;
  if (const auto* items = value.if_array()) {
    for (const auto& item : *items)
      parts.push_back(item.is_object() ? "(" + inline_text(item) + ")" : inline_text(item));
    return parts.empty() ? "none" : join(parts, ", ");
  }
  if (const auto* members = value.if_object()) {
    for (const auto& member : *members)
      parts.push_back(fmt::format("{} {}", std::string_view(member.key()), inline_text(member.value())));
    return join(parts, "; ");
  }
  return boost::json::serialize(value);
}

Success report_of(boost::json::object fields, std::vector<std::string> warnings) {
  std::vector<std::string> lines;
  for (const auto& field : fields) {
    const std::string_view key = field.key();
    const auto* items = field.value().if_array();
    if (items == nullptr || items->empty() || (key != "not_enforced" && key != "commands")) {
      lines.push_back(fmt::format("{}: {}", key, inline_text(field.value())));
      continue;
    }
    lines.push_back(fmt::format("{}:", key));
    for (const auto& item : *items) lines.push_back("  - " + inline_text(item));
  }
  return {.fields = std::move(fields), .text = {join(lines, "\n")}, .warnings = std::move(warnings)};
}

/// The fields that both tools have. The folders are as commands see them.
void add_surroundings(boost::json::object& fields, const Engines& engines, const cell::Layout* layout) {
  const std::string& home = layout != nullptr ? layout->variables.at("HOME") : engines.workspace.user().home;
  fields["workspace"] = engines.workspace.path();
  fields["permission_mode"] = policy::name_of(engines.settings.mode);
  fields["network_allowed"] = engines.gate.standing_permissions().contains(policy::Permission::network);
  fields["home"] = home;
  fields["tmpdir"] = layout != nullptr ? layout->variables.at("TMPDIR") : "/tmp";
  fields["cache_dir"] = home + "/.cache";
}

Outcome server_info(const NoArguments& /*args*/, const Call& call) {
  const Engines& engines = call.engines;
  boost::json::object fields{{"server", server_name}, {"title", server_title}, {"version", CORDON_VERSION}};
  const auto ready = engines.confinement.prepare();
  const cell::Layout* layout = ready ? ready->get() : nullptr;
  add_surroundings(fields, engines, layout);
  fields["auth_enabled"] = !call.caller.empty();
  if (!call.caller.empty()) fields["caller"] = call.caller;
  fields["supported_protocol_versions"] = string_array(protocol::supported_versions());
  boost::json::array names;
  for (const Tool& tool : coding_toolset().tools) names.emplace_back(tool.info.name);
  fields["tool_count"] = names.size();
  fields["tools"] = std::move(names);

  const int abi = sandbox::landlock_abi();
  fields["landlock"] = {
      {"available", abi > 0}, {"abi_version", abi}, {"enabled", ready && layout->tier != sandbox::Tier::off}};
  fields["sandbox"] = {{"tier", ready ? name_of(layout->tier) : "unavailable"},
                       {"available", ready.has_value()}};
  const files::ProjectContext context = files::read_project_context(engines.workspace);
  fields["project_context"] = {{"root_instruction_files", string_array(context.root_files)},
                               {"nested_instruction_files", string_array(context.nested_files)},
                               {"warnings", string_array(context.warnings)}};
  fields["limits"] = {{"live_commands", call.caller.empty() ? commands::max_live_commands
                                                            : commands::max_live_commands_per_caller},
                      {"output_bytes_per_stream", commands::max_kept_stream_bytes},
                      {"output_bytes_total", commands::max_kept_bytes}};
  boost::json::array live;
  for (const commands::LiveCommand& command : engines.commands.live(call.caller)) {
    live.push_back({{"command_id", command.id},
                    {"cmd", utf8_prefix(command.cmd, 200)},
                    {"elapsed_ms", command.elapsed_ms}});
  }
  fields["commands"] = std::move(live);

  std::vector<std::string> warnings;
  if (!ready) warnings.push_back(ready.error().message);
  return report_of(std::move(fields), std::move(warnings));
}

Outcome check_exec_environment(const NoArguments& /*args*/, const Call& call) {
  return environment_report(call.engines);
}

}  // namespace

Success environment_report(Engines& engines) {
  const commands::Assessment assessment = engines.confinement.assess();
  const auto layout = engines.confinement.prepare().value_or(nullptr);
  boost::json::object fields;
  add_surroundings(fields, engines, layout.get());
  fields["landlock_enabled"] = assessment.tier && assessment.tier != sandbox::Tier::off;
  fields["landlock_abi"] = sandbox::landlock_abi();
  fields["tier"] = assessment.tier ? name_of(*assessment.tier) : "unavailable";
  fields["layers"] = string_array(assessment.layers);
  fields["toolchains"] = layout ? string_array(layout->toolchains) : boost::json::array();
  fields["not_enforced"] = string_array(assessment.not_enforced);
  return report_of(std::move(fields), assessment.problems);
}

std::vector<Tool> info_tools() {
  return {Declaration<NoArguments>(
              {.name = "server_info",
               .title = "Server information",
               .description = "The workspace, mode, limits and live commands of this server.",
               .annotations = reads_only})
              .handle(server_info),
          Declaration<NoArguments>(
              {.name = "check_exec_environment",
               .title = "Check the sandbox",
               .description =
                   "Tries the sandbox and reports its layers, the toolchains found and what is not enforced.",
               .annotations = reads_only})
              .handle(check_exec_environment)};
}

}  // namespace cordon::tools
