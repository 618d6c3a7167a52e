// `cordon generate` and --identity-json: what the program says about itself.

#include <algorithm>
#include <memory>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/manual/manual.h"
#include "cli/subcommand.h"
#include "server/setup.h"

namespace cordon::cli {
namespace {

std::vector<std::string> choices_of(CLI::Option& option) {
  if (const auto settings = settings::settings_table(); !option.get_lnames().empty()) {
    const auto setting = std::ranges::find(settings, option.get_lnames()[0], &settings::Setting::name);
    if (setting != settings.end()) return {setting->choices.begin(), setting->choices.end()};
  }
  try {
    const auto names = split(option.get_validator(0)->get_name(), '|');
    if (names.size() > 1) return {names.begin(), names.end()};
    return {};
  } catch (const CLI::OptionNotFound&) {
    return {};
  }
}

manual::Parameter describe_parameter(CLI::Option& option) {
  manual::Parameter parameter{
      .help = option.get_description(), .choices = choices_of(option), .required = option.get_required()};
  for (const std::string& name : option.get_snames()) parameter.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
  if (option.get_items_expected_max() > 0) parameter.value_name = option.get_type_name();
  return parameter;
}

manual::Command describe_command(CLI::App& app, const std::string& path) {
  manual::Command command{
      .path = path, .description = app.get_description(), .runs_program = app.get_prefix_command()};
  // A footer's examples are its indented lines.
  const std::string footer = app.get_footer();
  for (const std::string_view line : split(footer, '\n')) {
    if (line.starts_with(' ')) command.examples.emplace_back(trim(line));
  }
  for (CLI::Option* option : app.get_options([](CLI::Option* each) { return !each->get_group().empty(); })) {
    manual::Parameter parameter = describe_parameter(*option);
    if (option->nonpositional()) command.options.push_back(parameter);
    if (!option->get_positional()) continue;
    parameter.flags.clear();
    parameter.value_name = option->get_name(true);
    command.operands.push_back(std::move(parameter));
  }
  for (CLI::App* each : app.get_subcommands([](CLI::App* sub) { return !sub->get_group().empty(); }))
    command.subcommands.push_back(describe_command(*each, path + " " + each->get_name()));
  return command;
}

Result<std::string> generate(CLI::App& root, const std::string& what) {
  if (what == "apparmor") {
    const std::string helper = TRY(real_path(join_path(cell::Programs::open().folder, "cordon-sandbox")));
    return manual::apparmor_profile(helper);
  }
  const manual::Command command = describe_command(root, root.get_name());
  if (what == "man") return manual::man_page(command, CORDON_VERSION);
  if (what == "bash") return manual::bash_completion(command);
  return what == "zsh" ? manual::zsh_completion(command) : manual::fish_completion(command);
}

Result<int> print_generated(const Result<std::string>& text) {
  if (!text) return std::unexpected(text.error());
  TRY(write_all(STDOUT_FILENO, *text));
  return 0;
}

}  // namespace

void add_identity_flag(CLI::App& app, Invocation& invocation) {
  const auto choose = [&invocation] {
    invocation.plain_action = [] { return print_generated(server::identity_json()); };
  };
  app.add_flag_callback("--identity-json", choose, "Print the version and a SHA-256 of Cordon's programs");
}

CLI::Validator one_of(const std::vector<std::string>& choices) {
  return CLI::IsMember(choices).description("").name(join(choices, "|"));
}

void add_generate_subcommand(CLI::App& app, Invocation& invocation) {
  const auto what = std::make_shared<std::string>();
  CLI::App& command =
      *app.add_subcommand("generate", "Print a shell's completions, the man page or the AppArmor profile");
  command.footer("Example:\n  source <(cordon generate bash)\n  cordon generate man | man -l -");
  command.add_option("WHAT", *what, "bash, zsh, fish, man or apparmor")
      ->type_name("")
      ->required()
      ->check(one_of({"bash", "zsh", "fish", "man", "apparmor"}));
  command.callback([&app, &invocation, what] {
    invocation.plain_action = [&app, what] { return print_generated(generate(app, *what)); };
  });
}

}  // namespace cordon::cli
