// `cordon service`: installing, removing and inspecting a workspace's systemd user service.

#include <cstdlib>
#include <memory>

#include <boost/json/serialize.hpp>
#include <boost/json/value_from.hpp>

#include "base/error.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "server/setup.h"
#include "settings/config_file.h"
#include "settings/user.h"
#include "setup/service/install.h"
#include "setup/service/installed.h"

namespace cordon::cli {
namespace {

struct ServiceCommand {
  /// install
  bool new_token = false;
  /// status
  bool all = false;
};

// These two read no configuration and open no workspace, so they work when either is broken or gone.

using service::Installation;

constexpr std::string_view linger_advice =
    "The service runs only while you are logged in. To have it from boot on, run: loginctl enable-linger";

boost::json::array json_texts(const std::vector<std::string>& texts) {
  boost::json::array array;
  for (const std::string& text : texts) array.emplace_back(to_valid_utf8(text));
  return array;
}

boost::json::object service_fields(const Installation& installation) {
  return {{"workspace", installation.workspace},
          {"url", installation.url},
          {"host", installation.host},
          {"port", installation.port},
          {"service_unit", installation.service_unit()},
          {"socket_unit", installation.socket_unit()},
          {"program", installation.program},
          {"flags", json_texts(installation.flags)}};
}

std::string labelled_lines(std::string_view label, const std::vector<std::string>& texts) {
  std::string lines;
  for (const std::string& text : texts) lines += fmt::format("  {:<9}{}\n", label, visible(text));
  return lines;
}

std::string service_lines(const Installation& installation) {
  // A proxy needs the address, which a --server-url does not show.
  const std::string address = fmt::format("{}:{}", installation.host, installation.port);
  return labelled_lines("url", {installation.url}) +
         (installation.url.contains("//" + address + "/") ? "" : labelled_lines("listens", {address})) +
         labelled_lines("unit", {installation.service_unit()}) +
         labelled_lines("flags", {join(installation.flags, " ")});
}

Result<int> print_service_report(bool json, const boost::json::object& fields, const std::string& text,
                                 int status = 0) {
  TRY(json ? print_json(fields) : write_all(STDOUT_FILENO, text));
  return status;
}

std::string install_text(const service::InstallReport& report, const std::string& authorization) {
  const Installation& installation = report.installation;
  std::string_view headline = report.is_new ? "Installed and started" : "Nothing changed in";
  if (report.restarted) headline = "Updated and restarted";
  return fmt::format("{} the service for {}\n", headline, visible(installation.workspace)) +
         service_lines(installation) + labelled_lines("changed", report.changes) +
         labelled_lines("warning", report.warnings) +
         fmt::format(
             R"(
{}

{{
  "mcpServers": {{
    "cordon": {{
      "type": "http",
      "url": {},
      "headers": {{ "Authorization": "{}" }}
    }}
  }}
}}
)",
             report.token.empty()
                 ? "The token is the one that you have; --new-token replaces it. A client's configuration is:"
                 : "Give this to your client, and keep it out of the workspace. The token is shown only now.",
             boost::json::serialize(boost::json::string(installation.url)), authorization);
}

/// As load_settings() finds it, except that it need not exist.
Result<std::string> named_workspace(const settings::Values& flags) {
  std::string path = ".";
  for (const char* variable : {"CODING_TOOLS_MCP_WORKSPACE", "CORDON_WORKSPACE"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') path = value;
  }
  if (const auto flag = flags.find("workspace"); flag != flags.end()) path = flag->second.back();
  if (path.empty()) return fail(Code::invalid_argument, "--workspace must not be empty.");
  if (!path.starts_with('/')) path = join_path(TRY(real_path(".")), path);
  return real_path(path).value_or(normalize_path(path));
}

/// Nothing where the workspace has no service. A unit that cannot be read may be the one, so that is an
/// error.
Result<std::optional<Installation>> find_service(const service::Installed& installed,
                                                 const std::string& workspace) {
  const auto found = std::ranges::find(installed.services, workspace, &Installation::workspace);
  if (found != installed.services.end()) return *found;
  if (!installed.problems.empty()) return fail(Code::internal_error, "{}", join(installed.problems, "\n"));
  return std::nullopt;
}

std::string no_service_text(const std::string& workspace) {
  return fmt::format("{} has no service. `cordon service status --all` lists those that there are.\n",
                     visible(workspace));
}

Result<int> run_service_install(const server::Setup& setup, const settings::Values& flags,
                                const ServiceCommand& command, bool json) {
  const service::Request request{setup.workspace, setup.settings, flags, setup.programs.folder,
                                 command.new_token};
  service::InstallReport report = TRY(service::install(request));
  if (!service::lingers()) report.warnings.emplace_back(linger_advice);
  const std::string authorization = "Bearer " + (report.token.empty() ? "TOKEN" : report.token);

  boost::json::object fields{{"ok", true}, {"new", report.is_new}, {"restarted", report.restarted}};
  for (const auto& field : service_fields(report.installation)) fields[field.key()] = field.value();
  fields["changes"] = json_texts(report.changes);
  fields["warnings"] = json_texts(report.warnings);
  fields["token"] = report.token.empty() ? boost::json::value() : boost::json::value(report.token);
  boost::json::object& client =
      fields["client"].emplace_object()["mcpServers"].emplace_object()["cordon"].emplace_object();
  client["type"] = "http";
  client["url"] = report.installation.url;
  client["headers"].emplace_object()["Authorization"] = authorization;
  std::string text = install_text(report, authorization);
  if (setup.settings.auth_mode == settings::AuthMode::oauth)
    text += "\nA client that uses OAuth needs only the URL. Its consent page asks for your password.\n";
  return print_service_report(json, fields, text);
}

Result<int> run_service_uninstall(const settings::Values& flags, bool json) {
  const workspace::UserFolders user = TRY(settings::find_user_folders());
  const std::string workspace = TRY(named_workspace(flags));
  TRY(service::recover(user));
  const std::optional<Installation> installation =
      TRY(find_service(service::find_installed(user), workspace));
  service::UninstallReport report;
  std::string text = no_service_text(workspace);
  if (installation) {
    report = TRY(service::uninstall(user, *installation));
    text = fmt::format("Uninstalled the service for {}\n", visible(workspace)) +
           labelled_lines("removed", report.removed);
    if (report.revoked)
      text += labelled_lines("revoked", {fmt::format("the token \"{}\"", service::token_name)});
    text += labelled_lines("warning", report.warnings);
  }
  return print_service_report(json,
                              {{"ok", true},
                               {"workspace", to_valid_utf8(workspace)},
                               {"removed", json_texts(report.removed)},
                               {"token_revoked", report.revoked},
                               {"warnings", json_texts(report.warnings)}},
                              text);
}

/// The exit status is 0 only if every service that it shows is ready for clients.
Result<int> run_service_status(const settings::Values& flags, const ServiceCommand& command, bool json) {
  service::Installed installed = service::find_installed(TRY(settings::find_user_folders()));
  std::string text = installed.services.empty() ? "No service is installed.\n" : "";
  if (!command.all) {
    const std::string workspace = TRY(named_workspace(flags));
    const std::optional<Installation> installation = TRY(find_service(installed, workspace));
    installed = {};
    if (installation) installed.services.push_back(*installation);
    text = installation ? "" : no_service_text(workspace);
  }

  bool is_ready = installed.problems.empty() && (command.all || !installed.services.empty());
  boost::json::array services;
  for (const Installation& installation : installed.services) {
    const service::Status status = service::find_status(installation);
    const service::Activity& activity = status.activity;
    is_ready = is_ready && status.problems.empty();
    boost::json::object fields = service_fields(installation);
    fields["state"] = activity.state;
    fields["pid"] = activity.pid != 0 ? boost::json::value(activity.pid) : boost::json::value();
    fields["enabled"] = activity.enabled;
    fields["has_token"] = status.has_token;
    fields["problems"] = json_texts(status.problems);
    services.emplace_back(std::move(fields));

    text += fmt::format("{}: {}{}\n", visible(installation.workspace), activity.state,
                        activity.pid != 0 ? fmt::format(" as process {}", activity.pid) : "");
    text += service_lines(installation);
    if (!status.has_token) text += labelled_lines("token", {"revoked; installing again makes another"});
    text += labelled_lines("problem", status.problems);
  }
  const bool lingers = service::lingers();
  for (const std::string& problem : installed.problems) text += visible(problem) + "\n";
  if (!services.empty() && !lingers) text += fmt::format("{}\n", linger_advice);
  return print_service_report(json,
                              {{"ok", true},
                               {"services", services},
                               {"lingering", lingers},
                               {"warnings", json_texts(installed.problems)}},
                              text, is_ready ? 0 : 1);
}

}  // namespace

void add_service_subcommands(CLI::App& app, Invocation& invocation) {
  CLI::App& service = *app.add_subcommand("service", "Run Cordon for a workspace as a systemd user service");
  service.require_subcommand(1);
  service.footer("Example:\n  cordon service install --workspace ~/src/app");
  const auto command = std::make_shared<ServiceCommand>();

  CLI::App& install = add_subcommand(
      service, invocation, "install",
      "Set up and start the service with these flags and this shell's PATH, and print a client's "
      "configuration",
      "cordon service install --workspace ~/src/app --permission-mode trusted --idle-exit 3600",
      settings::Scope::server, [&invocation, command](const server::Setup& setup) {
        return run_service_install(setup, invocation.flags, *command, invocation.json);
      });
  install.get_option("--port")->description("The HTTP port (default: a free one, which then stays the same)");
  for (const char* refused : {"--stdio", "--auth-token"}) install.get_option(refused)->group("");
  install.add_flag("--new-token", command->new_token, "Revoke the service's token, and make another");
  add_json_flag(install, invocation);

  const auto add_plain = [&](const char* name, const char* description, const char* example,
                             std::function<Result<int>()> action) -> CLI::App& {
    CLI::App& plain =
        add_subcommand(service, invocation, name, description, example, settings::Scope::workspace, nullptr);
    plain.callback([&invocation, action = std::move(action)] { invocation.plain_action = action; });
    add_json_flag(plain, invocation);
    return plain;
  };
  add_plain("uninstall", "Stop the service, remove its units and revoke its token",
            "cordon service uninstall --workspace ~/src/app",
            [&invocation] { return run_service_uninstall(invocation.flags, invocation.json); });
  add_plain(
      "status", "Show whether the service is ready for clients, and where",
      "cordon service status\n  cordon service status --all --json",
      [&invocation, command] { return run_service_status(invocation.flags, *command, invocation.json); })
      .add_flag("--all", command->all, "Show the services of all workspaces");
}

}  // namespace cordon::cli
