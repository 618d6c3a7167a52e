#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "server/setup.h"

// `cordon token`. Each reports on stdout.
namespace cordon::cli {

struct TokenArguments {
  std::string name;
  std::optional<std::string> expires_in;
  bool replace = false;
  /// List expired and revoked tokens too.
  bool all = false;
  bool json = false;
};

Result<> create_token(const server::Setup& setup, const TokenArguments& arguments);
Result<> list_tokens(const server::Setup& setup, const TokenArguments& arguments);
Result<> revoke_token(const server::Setup& setup, const TokenArguments& arguments);

}  // namespace cordon::cli
