// `cordon token`: named bearer tokens, and the grants of OAuth clients.

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <boost/json/array.hpp>

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/subcommand.h"
#include "server/oauth/grants.h"
#include "server/setup.h"
#include "server/tokens/store.h"

namespace cordon::cli {
namespace {

struct TokenArguments {
  std::string name;
  std::optional<std::string> expires_in;
  bool replace = false;
  /// List expired and revoked tokens too.
  bool all = false;
  bool json = false;
};

boost::json::array oauth_grants_json(std::span<const oauth::Grant> grants) {
  boost::json::array listed;
  for (const oauth::Grant& grant : grants) {
    listed.push_back(boost::json::object{{"name", grant.caller},
                                         {"caller", grant.caller},
                                         {"client_name", grant.client_name},
                                         {"redirect_uri", grant.redirect_uri},
                                         {"created_at", format_time(grant.created)},
                                         {"refreshed_at", format_time(grant.refreshed)},
                                         {"expires_at", format_time(grant.expires)}});
  }
  return listed;
}

std::string oauth_grants_table(std::span<const oauth::Grant> grants) {
  constexpr std::string_view line = "{:{}}  {:20}  {:20}  {}\n";
  size_t width = 0;
  for (const oauth::Grant& grant : grants) width = std::max(width, grant.caller.size());
  std::string table = fmt::format(line, "OAUTH GRANT", width, "CREATED", "REFRESHED", "RETURNS TO");
  for (const oauth::Grant& grant : grants) {
    table += fmt::format(line, visible(grant.caller), width, format_time(grant.created),
                         format_time(grant.refreshed), excerpt(grant.redirect_uri, 60));
  }
  return table;
}

Result<> revoke_oauth_grant(const server::Setup& setup, const TokenArguments& arguments) {
  if (!TRY(oauth::Grants(setup.workspace.state_folder()).revoke(arguments.name))) {
    return fail(Code::not_found, "There is no OAuth grant {} for {}. `cordon token list` shows them.",
                excerpt(arguments.name), visible(setup.workspace.path()));
  }
  if (arguments.json) return print_json({{"ok", true}, {"revoked", arguments.name}});
  fmt::print("Revoked {}. Its pending calls and running commands end within a second.\n", arguments.name);
  return {};
}

boost::json::object token_json(const tokens::Token& token) {
  const auto time = [](std::optional<int64_t> seconds) {
    return seconds ? boost::json::value(format_time(*seconds)) : boost::json::value();
  };
  return {{"name", token.name},
          {"caller", token.caller},
          {"status", tokens::name_of(token.status)},
          {"created_at", time(token.created_at)},
          {"expires_at", time(token.expires_at)},
          {"last_used_at", time(token.last_used_at)}};
}

std::string time_or_never(std::optional<int64_t> seconds) {
  return seconds ? format_time(*seconds) : "never";
}

Result<> create_token(const server::Setup& setup, const TokenArguments& arguments) {
  tokens::NewToken wanted{.name = arguments.name, .replace = arguments.replace};
  if (arguments.expires_in) wanted.lifetime_seconds = TRY(tokens::parse_lifetime(*arguments.expires_in));
  const tokens::Issued issued = TRY(tokens::Store(setup.workspace.state_folder()).create(wanted));

  const Result<> written =
      arguments.json
          ? print_json({{"ok", true}, {"secret", issued.secret}, {"token", token_json(issued.token)}})
          : write_all(STDOUT_FILENO, issued.secret + "\n");
  if (!written) {
    return fail(written.error().code, "The token was made but not shown ({}). Make it again with --replace.",
                written.error().message);
  }
  // On stderr, so that $(cordon token create NAME) is the token alone.
  if (!arguments.json) {
    fmt::print(
        stderr,
        "Made the token {} for {}. It {}.\n"
        "It is shown only this once. Clients send it as \"Authorization: Bearer <token>\".\n"
        "HTTP daemons of this workspace now need a token, running ones included, unless started with "
        "--auth-mode none.\n",
        issued.token.name, visible(setup.workspace.path()),
        issued.token.expires_at ? "expires at " + format_time(*issued.token.expires_at) : "does not expire");
  }
  if (setup.settings.auth_mode == settings::AuthMode::none) {
    log::warning("your settings have the auth mode none, and with that a daemon ignores this token");
  }
  return {};
}

Result<> list_tokens(const server::Setup& setup, const TokenArguments& arguments) {
  tokens::Store store(setup.workspace.state_folder());
  std::vector<tokens::Token> all = TRY(store.list());
  if (!arguments.all) {
    std::erase_if(all, [](const tokens::Token& token) { return token.status != tokens::Status::active; });
  }
  const std::vector<oauth::Grant> grants =
      TRY(oauth::Grants(setup.workspace.state_folder()).list(unix_seconds_now()));
  if (arguments.json) {
    boost::json::array listed;
    for (const tokens::Token& token : all) listed.push_back(token_json(token));
    return print_json(
        {{"ok", true}, {"tokens", std::move(listed)}, {"oauth_grants", oauth_grants_json(grants)}});
  }
  if (!grants.empty()) fmt::print("{}{}", oauth_grants_table(grants), all.empty() ? "" : "\n");
  if (all.empty() && !grants.empty()) return {};
  if (all.empty()) {
    fmt::print("No active tokens for {}. `cordon token create NAME` makes one.\n",
               visible(setup.workspace.path()));
    return {};
  }
  size_t width = std::string_view("NAME").size();
  for (const tokens::Token& token : all) width = std::max(width, token.name.size());
  constexpr std::string_view line = "{:{}}  {:7}  {:20}  {:20}  {}\n";
  fmt::print(line, "NAME", width, "STATUS", "CREATED", "EXPIRES", "LAST USED");
  for (const tokens::Token& token : all) {
    fmt::print(line, visible(token.name), width, tokens::name_of(token.status), format_time(token.created_at),
               time_or_never(token.expires_at), time_or_never(token.last_used_at));
  }
  return {};
}

Result<> revoke_token(const server::Setup& setup, const TokenArguments& arguments) {
  if (arguments.name.starts_with(oauth::caller_prefix)) return revoke_oauth_grant(setup, arguments);
  const tokens::Token token = TRY(tokens::Store(setup.workspace.state_folder()).revoke(arguments.name));
  if (arguments.json) return print_json({{"ok", true}, {"token", token_json(token)}});
  fmt::print("Revoked {}. Its pending calls and running commands end within a second.\n",
             visible(token.name));
  return {};
}

}  // namespace

void add_token_subcommands(CLI::App& app, Invocation& invocation) {
  CLI::App& parent = *app.add_subcommand(
      "token", "Manage the bearer tokens and OAuth grants of this workspace's HTTP endpoint");
  parent.require_subcommand(1)->footer("Example:\n  cordon token create laptop");
  add_setting_flags(parent, invocation, settings::Scope::workspace);

  const auto arguments = std::make_shared<TokenArguments>();
  const auto add_verb = [&](const char* name, const char* description, const char* example,
                            decltype(&create_token) run) -> CLI::App& {
    const auto action = [arguments, run, &invocation](const server::Setup& setup) -> Result<int> {
      arguments->json = invocation.json;
      TRY(run(setup, *arguments));
      return 0;
    };
    CLI::App& verb =
        add_subcommand(parent, invocation, name, description, example, settings::Scope::workspace, action);
    add_json_flag(verb, invocation);
    return verb;
  };

  CLI::App& create = add_verb("create", "Make a token and show it, once. From then on HTTP clients need one",
                              "cordon token create laptop --expires-in 30d", create_token);
  create.add_option("NAME", arguments->name, "Who or what will use it")->type_name("")->required();
  const auto store_lifetime = [arguments](const CLI::results_t& values) {
    arguments->expires_in = values.back();
    return true;
  };
  create
      .add_option("--expires-in", CLI::callback_t(store_lifetime), "Such as 12h, 30d or 1y (default: never)")
      ->type_name("TIME");
  create.add_flag("--replace", arguments->replace, "Revoke an active token of the same name");

  add_verb("list", "Show the active tokens and OAuth grants", "cordon token list --json", list_tokens)
      .add_flag("--all", arguments->all, "Expired and revoked ones too");

  add_verb("revoke", "End a token or an OAuth grant, its pending calls and its running commands",
           "cordon token revoke laptop", revoke_token)
      .add_option("NAME", arguments->name, "As `cordon token list` shows it")
      ->type_name("")
      ->required();
}

}  // namespace cordon::cli
