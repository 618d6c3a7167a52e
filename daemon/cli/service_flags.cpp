#include <memory>

#include "cli/service_commands.h"
#include "cli/subcommand.h"

namespace cordon::cli {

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
