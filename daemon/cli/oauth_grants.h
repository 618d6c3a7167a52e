#pragma once

#include <span>
#include <string>

#include <boost/json/array.hpp>

#include "cli/token_commands.h"
#include "server/oauth/grants.h"

// The OAuth side of `cordon token`.
namespace cordon::cli {

boost::json::array oauth_grants_json(std::span<const oauth::Grant> grants);
std::string oauth_grants_table(std::span<const oauth::Grant> grants);
Result<> revoke_oauth_grant(const server::Setup& setup, const TokenArguments& arguments);

}  // namespace cordon::cli
