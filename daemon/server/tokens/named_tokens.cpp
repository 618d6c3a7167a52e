#include "server/tokens/named_tokens.h"

#include <system_error>

#include "base/log.h"

namespace cordon::tokens {
namespace {

/// How far a token's recorded last use may lag, in seconds.
constexpr int64_t last_use_precision = 60;

}  // namespace

Result<std::optional<std::string>> NamedTokens::identify(std::string_view secret,
                                                         const protocol::Approach& /*approach*/) {
  const std::optional<Token> token = TRY(store_.find(secret));
  if (!token) return std::nullopt;
  if (unix_seconds_now() - token->last_used_at.value_or(0) >= last_use_precision) record_use(*token);
  return token->caller;
}

void NamedTokens::record_use(const Token& token) {
  std::erase_if(recordings_, [](const auto& recording) {
    return recording.second.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  });
  if (recordings_.contains(token.caller)) return;
  const auto record = [this, caller = token.caller] {
    if (const Result<> noted = recording_store_.note_use(caller); !noted) {
      log::warning("cannot record the use of {}: {}", caller, noted.error().message);
    }
  };
  try {
    recordings_.emplace(token.caller, std::async(std::launch::async, record));
  } catch (const std::system_error& error) {
    log::warning("cannot record the use of {}: {}", token.caller, error.what());
  }
}

bool NamedTokens::has_revoked(std::string_view caller) {
  // A store that cannot be read admits no request, but is no reason to destroy running work.
  return !store_.is_active(caller).value_or(true);
}

bool NamedTokens::is_in_force() {
  if (!in_force_ && store_.has_been_used()) {
    log::info("a token was made for this workspace, so from now on clients need one");
    in_force_ = true;
  }
  return in_force_;
}

}  // namespace cordon::tokens
