#include "cli/token_commands.h"

#include <unistd.h>

#include <algorithm>

#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "cli/oauth_grants.h"
#include "server/tokens/store.h"

namespace cordon::cli {
namespace {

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

}  // namespace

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

}  // namespace cordon::cli
