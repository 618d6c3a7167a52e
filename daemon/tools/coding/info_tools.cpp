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

/// A line for each field. The two lists whose items are long get a line for each item.
TextBlocks fields_as_text(const WriteFields& write) {
  const boost::json::object fields = to_json_object(write);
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
  return {join(lines, "\n")};
}

Surroundings surroundings_of(const Engines& engines, const cell::Layout* layout) {
  return {.workspace = engines.workspace.path(),
          .permission_mode = policy::name_of(engines.settings.mode),
          .network_allowed = engines.gate.standing_permissions().contains(policy::Permission::network),
          .home = layout != nullptr ? layout->variables.at("HOME") : engines.workspace.user().home,
          .tmpdir = layout != nullptr ? layout->variables.at("TMPDIR") : "/tmp"};
}

void surroundings_fields(Fields<Surroundings>& fields) {
  fields.add("workspace", &Surroundings::workspace)
      .add("permission_mode", &Surroundings::permission_mode)
      .add("network_allowed", &Surroundings::network_allowed)
      .add("home", &Surroundings::home)
      .add("tmpdir", &Surroundings::tmpdir)
      .add("cache_dir", [](const Surroundings& around) { return around.home + "/.cache"; });
}

std::string_view tier_name(const std::optional<sandbox::Tier>& tier) {
  return tier ? name_of(*tier) : "unavailable";
}

bool uses_landlock(const std::optional<sandbox::Tier>& tier) {
  return tier && tier != sandbox::Tier::off;
}

void project_context_fields(Fields<files::ProjectContext>& fields) {
  fields.add("root_instruction_files", &files::ProjectContext::root_files)
      .add("nested_instruction_files", &files::ProjectContext::nested_files)
      .add("warnings", &files::ProjectContext::warnings);
}

void live_command_fields(Fields<commands::LiveCommand>& fields) {
  using commands::LiveCommand;
  fields.add("command_id", &LiveCommand::id)
      .add("cmd", [](const LiveCommand& command) { return utf8_prefix(command.cmd, 200); })
      .add("elapsed_ms", &LiveCommand::elapsed_ms);
}

struct ServerInfo : ToolResult {
  Surroundings surroundings;
  /// Empty where no token is needed.
  std::string caller;
  std::vector<std::string_view> tools;
  /// Nothing where commands are refused.
  std::optional<sandbox::Tier> tier;
  int landlock_abi = 0;
  files::ProjectContext context;
  std::vector<commands::LiveCommand> live;

  static void declare(Fields<ServerInfo>& fields);
  TextBlocks to_text() const { return fields_as_text(fields_of(this, declare)); }
};

void limit_fields(Fields<ServerInfo>& fields) {
  using R = const ServerInfo&;
  fields
      .add("live_commands",
           [](R info) {
             return info.caller.empty() ? commands::max_live_commands
                                        : commands::max_live_commands_per_caller;
           })
      .add("output_bytes_per_stream", [](R /*info*/) { return commands::max_kept_stream_bytes; })
      .add("output_bytes_total", [](R /*info*/) { return commands::max_kept_bytes; });
}

void ServerInfo::declare(Fields<ServerInfo>& fields) {
  using R = const ServerInfo&;
  fields.add("server", [](R /*info*/) { return server_name; })
      .add("title", [](R /*info*/) { return server_title; })
      .add("version", [](R /*info*/) { return CORDON_VERSION; })
      .include(&ServerInfo::surroundings, surroundings_fields)
      .add("auth_enabled", [](R info) { return !info.caller.empty(); })
      .add_if_set("caller", &ServerInfo::caller)
      .add("supported_protocol_versions", [](R /*info*/) { return protocol::supported_versions(); })
      .add("tool_count", [](R info) { return info.tools.size(); })
      .add("tools", &ServerInfo::tools)
      .add_object("landlock",
                  [](Fields<ServerInfo>& landlock) {
                    landlock.add("available", [](R info) { return info.landlock_abi > 0; })
                        .add("abi_version", &ServerInfo::landlock_abi)
                        .add("enabled", [](R info) { return uses_landlock(info.tier); });
                  })
      .add_object(
          "sandbox",
          [](Fields<ServerInfo>& sandbox) {
            sandbox.add("tier", [](R info) { return tier_name(info.tier); }).add("available", [](R info) {
              return info.tier.has_value();
            });
          })
      .add("project_context", &ServerInfo::context, project_context_fields)
      .add_object("limits", limit_fields)
      .add("commands", &ServerInfo::live, live_command_fields);
}

Outcome<ServerInfo> server_info(const NoArguments& /*args*/, const Call& call) {
  const Engines& engines = call.engines;
  const auto ready = engines.confinement.prepare();
  ServerInfo info{.surroundings = surroundings_of(engines, ready ? ready->get() : nullptr),
                  .caller = call.caller,
                  .landlock_abi = sandbox::landlock_abi(),
                  .context = files::read_project_context(engines.workspace),
                  .live = engines.commands.live(call.caller)};
  for (const Tool& tool : coding_toolset().tools) info.tools.push_back(tool.info.name);
  if (ready) {
    info.tier = (*ready)->tier;
  } else {
    info.warnings.push_back(ready.error().message);
  }
  return info;
}

Outcome<EnvironmentReport> check_exec_environment(const NoArguments& /*args*/, const Call& call) {
  return environment_report(call.engines);
}

}  // namespace

void EnvironmentReport::declare(Fields<EnvironmentReport>& fields) {
  using R = EnvironmentReport;
  fields.include(&R::surroundings, surroundings_fields)
      .add("landlock_enabled", [](const R& report) { return uses_landlock(report.tier); })
      .add("landlock_abi", &R::landlock_abi)
      .add("tier", [](const R& report) { return tier_name(report.tier); })
      .add("layers", &R::layers)
      .add("toolchains", &R::toolchains)
      .add("not_enforced", &R::not_enforced);
}

TextBlocks EnvironmentReport::to_text() const {
  return fields_as_text(fields_of(this, declare));
}

EnvironmentReport environment_report(Engines& engines) {
  const commands::Assessment assessment = engines.confinement.assess();
  const auto layout = engines.confinement.prepare().value_or(nullptr);
  EnvironmentReport report{.surroundings = surroundings_of(engines, layout.get()),
                           .tier = assessment.tier,
                           .landlock_abi = sandbox::landlock_abi(),
                           .layers = assessment.layers,
                           .not_enforced = assessment.not_enforced};
  if (layout) report.toolchains.assign(layout->toolchains.begin(), layout->toolchains.end());
  report.warnings = assessment.problems;
  return report;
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
