#include "cli/command_line.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <ranges>

#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/log.h"
#include "base/text.h"
#include "cli/doctor.h"
#include "cli/enclosing.h"
#include "cli/json_output.h"
#include "cli/run.h"
#include "cli/subcommand.h"
#include "server/serve.h"
#include "settings/load.h"
#include "setup/clients/server_entry.h"

namespace cordon::cli {
namespace {

constexpr int failure_status = 1;
constexpr int usage_status = 2;

/// Takes `--` and all that follows off the line of a subcommand that has a use for it. CLI11 would read a
/// word such as "[a,b]" as a list.
std::vector<std::string> take_command_words(int& argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  constexpr auto takers = std::to_array<std::string_view>({"run", "launch", "history", "diff", "undo"});
  const auto dashes = std::ranges::find(std::ranges::find_first_of(words, takers), words.end(), "--");
  argc = static_cast<int>(dashes - words.begin());
  return {dashes, words.end()};
}

/// /proc shows a command line to every user, and in the landlock tier to commands.
void blank_token_argument(int argc, char** argv) {
  constexpr std::string_view flag = "--auth-token";
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (argv[i - 1] == flag) {
      std::fill_n(argv[i], word.size(), '*');
    } else if (word.starts_with(flag) && word.substr(flag.size()).starts_with('=')) {
      std::fill(argv[i] + flag.size() + 1, argv[i] + word.size(), '*');
    }
  }
}

void add_run(CLI::App& app, Invocation& invocation, const std::vector<std::string>& from_dashes) {
  const auto command = std::make_shared<RunCommand>();
  CLI::App& run = add_subcommand(
      app, invocation, "run", "Run one command in the sandbox, on this terminal, and exit with its status",
      "cordon run -- make test\n  cordon run --permission git_write -- git commit -m 'Fix the parser'",
      settings::Scope::sandbox,
      [command](const server::Setup& setup) { return run_in_sandbox(setup, *command); });
  add_permission_flag(run, command->permissions);
  run.prefix_command();
  run.parse_complete_callback([&run, &from_dashes, command] {
    std::vector<std::string>& words = command->words;
    words = run.remaining();
    if (!words.empty() && words[0].starts_with('-')) throw CLI::ExtrasError({words[0]});
    std::ranges::copy(from_dashes | std::views::drop(words.empty() ? 1 : 0), std::back_inserter(words));
    if (words.empty()) throw CLI::RequiredError("A command after --");
  });
}

int report(const Invocation& invocation, const Error& error) {
  if (invocation.json) std::ignore = print_outcome_json(std::unexpected(error));
  const std::string_view priority = log::journal_prefix(log::Level::error);
  for (const std::string_view line : split(error.message, '\n')) {
    if (log::current_format() == log::Format::json) {
      log::write(log::Level::error, line);
    } else {
      fmt::print(stderr, "{}{}\n", priority.empty() ? "cordon: " : priority, visible(line));
    }
  }
  return error.code == Code::invalid_argument ? usage_status : failure_status;
}

int exit_status(const Invocation& invocation, const Result<int>& status) {
  if (!status) return report(invocation, status.error());
  if (std::fflush(stdout) != 0) return report(invocation, system_error(errno, "cannot write to stdout"));
  return *status;
}

/// The flag by which a project's entry in a client names the workspace without a path.
void add_workspace_search_flag(CLI::App& app, Invocation& invocation) {
  app.add_option_function<std::string>(
         "--workspace-with",
         [&invocation](const std::string& file) {
           invocation.flags["workspace"] = {setup::find_project(file)};
         },
         "Work in the nearest folder, from here upwards, that has this file or is a repository's top")
      ->type_name("FILE")
      ->excludes("--workspace");
}

/// Whether the line holds settings and nothing else, as a client's does. Declaring every subcommand would
/// delay the first answer by milliseconds.
bool parse_settings_alone(int argc, char** argv, Invocation& invocation) {
  CLI::App app;
  add_setting_flags(app, invocation, settings::Scope::server);
  add_workspace_search_flag(app, invocation);
  try {
    app.parse(argc, argv);
    return true;
  } catch (const CLI::ParseError&) {
    invocation = {};
    return false;
  }
}

/// The innermost subcommand on the line, and the words that name it.
std::pair<const CLI::App*, std::string> chosen_subcommand(const CLI::App& top) {
  const CLI::App* app = &top;
  std::string words = top.get_name();
  while (!app->get_subcommands().empty()) {
    app = app->get_subcommands().front();
    words += " " + app->get_name();
  }
  return {app, words};
}

/// Every setting's flag is accepted before the subcommand's name. This refuses one that the subcommand does
/// not use, which would otherwise be dropped unnoticed.
Result<> check_flags_apply(const CLI::App& top, const Invocation& invocation) {
  const auto [app, words] = chosen_subcommand(top);
  for (const auto& [name, values] : invocation.flags) {
    if (app->get_option_no_throw("--" + name) != nullptr) continue;
    return fail(Code::invalid_argument, "--{} is not a flag of `{}`. A lasting setting goes in config.toml.",
                name, words);
  }
  return {};
}

/// An error of the server goes to its log, in the format of that.
int report_for_server(const Invocation& invocation, const Error& error) {
  if (log::current_format() == log::Format::text)
    log::set_format(settings::find_log_format(invocation.flags));
  return report(invocation, error);
}

int serve(const Invocation& invocation) {
  const auto served = server::serve(invocation.flags);
  return served ? 0 : report_for_server(invocation, served.error());
}

}  // namespace

void add_setting_flags(CLI::App& app, Invocation& invocation, settings::Scope widest) {
  for (const settings::Setting& setting : settings::settings_table()) {
    if (setting.scope > widest) continue;
    const std::string name(setting.name);
    const std::string help(setting.help);
    if (setting.shape == settings::Shape::toggle) {
      app.add_flag_function(
          "--" + name,
          [&invocation, name](int64_t count) { invocation.flags[name] = {count > 0 ? "true" : "false"}; },
          help);
      continue;
    }
    const auto store = [&invocation, name](const CLI::results_t& values) {
      std::ranges::copy(values, std::back_inserter(invocation.flags[name]));
      return true;
    };
    const bool repeats = setting.shape != settings::Shape::single;
    app.add_option("--" + name, CLI::callback_t(store), help)
        ->type_name(std::string(setting.value_name))
        ->multi_option_policy(repeats ? CLI::MultiOptionPolicy::TakeAll : CLI::MultiOptionPolicy::TakeLast);
  }
}

CLI::App& add_subcommand(CLI::App& parent, Invocation& invocation, const std::string& name,
                         const std::string& description, const std::string& example, settings::Scope widest,
                         Action action) {
  CLI::App& app = *parent.add_subcommand(name, description);
  app.footer("Example:\n  " + example);
  app.callback([&invocation, action = std::move(action)] { invocation.action = action; });
  add_setting_flags(app, invocation, widest);
  return app;
}

void add_json_flag(CLI::App& app, Invocation& invocation) {
  app.add_flag("--json", invocation.json, "Report as JSON");
}

void add_permission_flag(CLI::App& app, std::vector<std::string>& names) {
  const std::vector<std::string_view> permissions = policy::permission_names();
  app.add_option("--permission", names, "Add a permission to those of the mode")
      ->type_name("NAME")
      ->allow_extra_args(false)
      ->check(one_of(std::vector<std::string>(permissions.begin(), permissions.end())));
}

int run_command_line(int argc, char** argv) {
  Invocation invocation;
  if (parse_settings_alone(argc, argv, invocation)) {
    blank_token_argument(argc, argv);
    return serve(invocation);
  }

  CLI::App app("Cordon lets a coding agent work in one repository and touch nothing else.", "cordon");
  app.get_formatter()->column_width(36);
  app.set_version_flag("--version", "cordon " CORDON_VERSION, "Print the version");
  add_identity_flag(app, invocation);
  app.require_subcommand(0, 1);
  app.footer(
      "Examples:\n  cordon install claude-code\n  cordon --stdio --workspace ~/src/app\n  cordon run -- make "
      "test");
  add_setting_flags(app, invocation, settings::Scope::server);
  add_workspace_search_flag(app, invocation);
  add_subcommand(app, invocation, "serve", "Serve MCP (the default): Streamable HTTP at /mcp, or --stdio",
                 "cordon serve --workspace ~/src/app --port 8765", settings::Scope::server, nullptr);
  const std::vector<std::string> from_dashes = take_command_words(argc, argv);
  if (!from_dashes.empty()) invocation.after_dashes.assign(from_dashes.begin() + 1, from_dashes.end());
  add_run(app, invocation, from_dashes);
  add_launch_subcommand(app, invocation);
  const auto doctor = [&invocation](const server::Setup& setup) {
    return run_doctor(setup, invocation.json);
  };
  add_json_flag(
      add_subcommand(
          app, invocation, "doctor",
          "Try the sandbox, and report its layers, toolchains and clients, with a remedy for each lack",
          "cordon doctor --sandbox auto", settings::Scope::sandbox, doctor),
      invocation);
  add_environment_subcommands(app, invocation);
  add_status_subcommand(app, invocation);
  add_activity_subcommands(app, invocation);
  add_port_subcommands(app, invocation);
  add_permission_subcommands(app, invocation);
  add_credential_subcommands(app, invocation);
  add_explain_subcommand(app, invocation);
  add_service_subcommands(app, invocation);
  add_token_subcommands(app, invocation);
  add_patch_subcommand(app, invocation);
  add_history_subcommands(app, invocation);
  add_undo_subcommand(app, invocation);
  add_gc_subcommand(app, invocation);
  add_claim_subcommands(app, invocation);
  add_task_subcommands(app, invocation);
  add_generate_subcommand(app, invocation);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto [chosen, words] = chosen_subcommand(app);
    const bool serves = chosen == &app || chosen->get_name() == "serve";
    if (serves && settings::find_log_format(invocation.flags) == log::Format::json)
      return report_for_server(invocation, {Code::invalid_argument, error.what()});
    fmt::print(stderr, "cordon: {}\nRun `{} --help` for usage.\n", visible(error.what()), words);
    return usage_status;
  }

  blank_token_argument(argc, argv);
  if (const Result<> apply = check_flags_apply(app, invocation); !apply)
    return report(invocation, apply.error());

  if (invocation.plain_action) return exit_status(invocation, invocation.plain_action());
  if (!invocation.action) return serve(invocation);
  const auto setup = set_up_for(app.get_subcommands().front()->get_name(), invocation.flags);
  if (!setup) return report(invocation, setup.error());
  return exit_status(invocation, invocation.action(*setup));
}

}  // namespace cordon::cli
