// `cordon credentials`: the logins that the proxy adds to commands' requests.

#include <memory>

#include <boost/json/array.hpp>
#include <boost/json/parse.hpp>

#include "base/text.h"
#include "cli/in_sandbox.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "commands/layers/network/presets.h"
#include "settings/user.h"
#include "setup/logins/store.h"
#include "setup/logins/trial.h"

namespace cordon::cli {
namespace {

struct CredentialArguments {
  logins::Wish wish;
  bool replace = false;
  std::string path;
};

/// As they are stored, which has no secret.
boost::json::array credentials_json(const std::vector<proxy::Credential>& credentials) {
  return boost::json::parse(proxy::credentials_text(credentials)).at("credentials").as_array();
}

std::string describe_credential(const proxy::Credential& credential) {
  std::string text = credential.name + "\n";
  const auto add_line = [&](std::string_view label, const auto& items, auto spell) {
    std::vector<std::string> words;
    words.reserve(items.size());
    for (const auto& item : items) words.push_back(std::invoke(spell, item));
    if (!words.empty()) text += fmt::format("  {}: {}\n", label, visible(join(words, ", ")));
  };
  add_line("sent to", credential.hosts, [&](const policy::Destination& host) {
    return credential.is_plain ? "http://" + host.text() : host.text(policy::https_port);
  });
  const proxy::Source& source = credential.source;
  text += fmt::format("  from: {}{}\n", visible(source.text()),
                      source.key.empty() ? "" : ", at " + visible(source.key));
  if (!credential.user.empty()) text += fmt::format("  as the user: {}\n", credential.user);
  if (!credential.header.empty()) text += fmt::format("  in the header: {}\n", credential.header);
  add_line("only for", credential.only, &proxy::RequestRule::text);
  add_line("counted as reading", credential.reads, &proxy::RequestRule::text);
  add_line("placeholder in", credential.variables, std::identity());
  if (!credential.workspace.empty()) text += fmt::format("  only in: {}\n", visible(credential.workspace));
  return text;
}

Result<Printout> add_credential(const workspace::UserFolders& user, const CredentialArguments& arguments) {
  const proxy::Credential credential = TRY(logins::make_credential(arguments.wish, logins::account_of(user)));
  TRY(logins::store_credential(user, credential, arguments.replace));
  Printout printout{{{"credential", credentials_json({credential}).front()}},
                    fmt::format("Added {}Commands can now read with it, and you are asked before they write. "
                                "Try it with `cordon credentials test {}`.",
                                describe_credential(credential), credential.name)};
  if (credential.source.kind == proxy::Source::Kind::env) {
    printout.warnings.push_back(
        fmt::format("Cordon reads {} when it starts, so restart your client with that set. A file or a "
                    "command needs no restart.",
                    credential.source.value));
  }
  return printout;
}

Result<Printout> list_credentials(const workspace::UserFolders& user,
                                  const CredentialArguments& /*arguments*/) {
  const auto all = TRY(proxy::read_credentials(proxy::credentials_file(user.config)));
  std::string text;
  for (const proxy::Credential& credential : all) text += describe_credential(credential);
  return Printout{{{"credentials", credentials_json(all)}},
                  all.empty() ? "No credentials. `cordon doctor` names those that a project seems to need."
                              : std::string(trim(text))};
}

Result<Printout> test_credential(const workspace::UserFolders& user, const CredentialArguments& arguments) {
  const proxy::Credential credential = TRY(logins::find_credential(user, arguments.wish.name));
  const logins::Trial trial =
      TRY(logins::try_credential(credential, arguments.path, logins::account_of(user)));
  if (trial.is_refused()) {
    return fail(Code::permission_denied,
                "{} answered {} to the credential {}. It has expired, or is not valid there.", trial.url,
                trial.status, credential.name);
  }
  return Printout{
      {{"url", trial.url}, {"status", trial.status}, {"accepted", trial.is_accepted()}},
      trial.is_accepted()
          ? fmt::format("{} accepts the credential {} (HTTP {}).", visible(trial.url), credential.name,
                        trial.status)
          : fmt::format(
                "The source works, and {} answers {} with the credential and {} without. To see whether "
                "it is accepted, give a --path that needs a login.",
                visible(trial.url), trial.status, trial.anonymous_status)};
}

Result<Printout> forget_credential(const workspace::UserFolders& user, const CredentialArguments& arguments) {
  TRY(logins::remove_credential(user, arguments.wish.name));
  return Printout{{{"removed", arguments.wish.name}},
                  fmt::format("Removed {}. No further request gets it, and its source is untouched.",
                              arguments.wish.name)};
}

/// CLI11 would read "[a,b]" in a value as a list.
void add_repeated_option(CLI::App& app, const std::string& name, const std::string& type,
                         const std::string& help, std::vector<std::string>& values) {
  const auto store = [&values](const CLI::results_t& given) {
    values = given;
    return true;
  };
  app.add_option(name, CLI::callback_t(store), help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void add_wish_options(CLI::App& add, logins::Wish& wish) {
  std::vector<std::string> presets;
  presets.reserve(network::presets.size());
  for (const network::Preset& preset : network::presets) presets.emplace_back(preset.name);
  add.add_option("--preset", wish.preset,
                 "Set up the hosts, source and placeholders of a service (default: NAME, if it is one)")
      ->type_name("SERVICE")
      ->check(one_of(presets));
  add_repeated_option(add, "--host", "HOST[:PORT]", "Send it there, over TLS (repeatable)", wish.hosts);
  add.add_option("--from", wish.from, "file:PATH, env:NAME, command:LINE, or git for Git's credential helper")
      ->type_name("SOURCE");
  add.add_option("--key", wish.key, "Pick it out of a larger text: NAME, [SECTION]NAME or a JSON pointer")
      ->type_name("KEY");
  add.add_option("--user", wish.user, "Send it as Basic, with this user (default: Bearer)")
      ->type_name("NAME");
  add.add_option("--header", wish.header,
                 "Send it in this header, such as X-Api-Key or 'Authorization: token {}'")
      ->type_name("HEADER");
  add_repeated_option(add, "--only", "RULE", "Add it only to such requests, as in 'GET /acme/*' (repeatable)",
                      wish.only);
  add_repeated_option(add, "--reads", "RULE",
                      "Let such requests pass unasked, as in 'POST /search' (repeatable)", wish.reads);
  add_repeated_option(add, "--variable", "NAME", "Give commands a placeholder in this variable (repeatable)",
                      wish.variables);
  add.add_option("--only-in", wish.workspace, "Use it only in this workspace (default: in all)")
      ->type_name("DIR");
}

}  // namespace

void add_credential_subcommands(CLI::App& app, Invocation& invocation) {
  CLI::App& parent =
      *app.add_subcommand("credentials", "Let commands use your logins, without ever holding them");
  parent.require_subcommand(1)->footer("Example:\n  cordon credentials add github");

  const auto arguments = std::make_shared<CredentialArguments>();
  const auto add_verb = [&](const std::string& name, const char* description, const std::string& example,
                            decltype(&add_credential) run) -> CLI::App& {
    const auto action = [arguments, run, &invocation]() -> Result<int> {
      if (is_in_sandbox())
        return fail(Code::permission_denied,
                    "Credentials are out of the sandbox's reach. Ask the user to run this in a terminal of "
                    "their own.");
      const workspace::UserFolders user = TRY(settings::find_user_folders());
      Printout printout = TRY(run(user, *arguments));
      TRY(print_out(std::move(printout), invocation.json));
      return 0;
    };
    CLI::App& verb = *parent.add_subcommand(name, description);
    verb.footer("Example:\n  " + example);
    verb.callback([&invocation, action] { invocation.plain_action = action; });
    if (name != "list")
      verb.add_option("NAME", arguments->wish.name, "Your name for it")->type_name("")->required();
    add_json_flag(verb, invocation);
    return verb;
  };

  CLI::App& add = add_verb(
      "add", "Say where a secret comes from and where it may go. The secret is not stored",
      "cordon credentials add github\n  cordon credentials add acme --host git.acme.example --from git",
      add_credential);
  add_wish_options(add, arguments->wish);
  add.add_flag("--replace", arguments->replace, "Replace one of the same name");
  add_verb("list", "Show the credentials, and never their secrets", "cordon credentials list --json",
           list_credentials);
  add_verb("test", "Get the secret, and see whether its server accepts it", "cordon credentials test github",
           test_credential)
      .add_option("--path", arguments->path, "Ask the server for this")
      ->type_name("PATH");
  add_verb("remove", "Stop using a credential, in running daemons too", "cordon credentials remove github",
           forget_credential);
}

}  // namespace cordon::cli
