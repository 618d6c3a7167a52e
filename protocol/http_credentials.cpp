#include "protocol/http_credentials.h"

#include <algorithm>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"

namespace cordon::protocol {
namespace {

constexpr size_t unguessable_length = 16;

/// The token of --auth-token.
class ConfiguredToken : public Authority {
 public:
  explicit ConfiguredToken(std::string token) : token_(std::move(token)) {}

  Result<std::optional<std::string>> identify(std::string_view token, const Approach& /*approach*/) override {
    if (!secrets_equal(token, token_)) return std::nullopt;
    return "token:default";
  }

  bool is_guessable() const override { return token_.size() < unguessable_length; }

 private:
  std::string token_;
};

/// Empty where there is none.
std::string bearer_token_of(const HttpRequest& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string header = request.header("authorization").value_or("");
  const std::string_view credentials = header;
  if (!equals_ignoring_case(credentials.substr(0, scheme.size()), scheme)) return "";
  return std::string(trim(credentials.substr(scheme.size())));
}

}  // namespace

Result<Credentials> Credentials::create(std::string token,
                                        std::vector<std::shared_ptr<Authority>> authorities) {
  if (!std::ranges::all_of(token, [](char byte) { return byte > ' ' && byte <= '~'; })) {
    return fail(Code::invalid_argument, "the token must be printable ASCII, without spaces or line ends");
  }
  Credentials credentials;
  credentials.authorities_ = std::move(authorities);
  if (token.empty()) return credentials;
  const auto configured = std::make_shared<ConfiguredToken>(std::move(token));
  if (configured->is_guessable()) {
    log::warning(
        "a token of fewer than {} characters can be guessed, so it is refused from an address that has sent "
        "too many wrong ones. `cordon token create` makes a strong one",
        unguessable_length);
  }
  credentials.authorities_.insert(credentials.authorities_.begin(), configured);
  return credentials;
}

bool Credentials::required() {
  required_ = required_ || std::ranges::any_of(authorities_, &Authority::is_in_force);
  return required_;
}

std::expected<Caller, HttpResponse> Credentials::check(const HttpRequest& request, const Approach& approach) {
  if (!required()) return Caller();
  const std::string token = bearer_token_of(request);
  // This is how a client finds out where to get a token, so it is no failed attempt.
  if (token.empty()) {
    return std::unexpected(http_refusal(HttpStatus::unauthorized,
                                        R"(Send the token as "Authorization: Bearer <token>")",
                                        challenge(approach, false)));
  }

  // Many clients can share an address, so the limit applies only to tokens that could be guessed.
  const std::optional<std::chrono::seconds> wait = failures_.wait_for(approach.address);
  std::optional<Error> trouble;
  for (const auto& authority : authorities_) {
    if (wait && authority->is_guessable()) continue;
    const Result<std::optional<std::string>> answer = authority->identify(token, approach);
    if (!answer) trouble = answer.error();
    if (const std::optional<std::string> name = answer.value_or(std::nullopt)) {
      Admitted& admitted = admitted_[*name];
      admitted.authority = authority.get();
      return Caller{*name, admitted.revoked.get_token()};
    }
  }

  if (!trouble) ++wrong_tokens_;
  HttpHeaders headers = challenge(approach, true);
  if (wait) {
    headers.emplace_back("Retry-After", std::to_string(wait->count()));
    // Only a 401 makes an OAuth client refresh its token.
    const HttpStatus status = kind() == "oauth" ? HttpStatus::unauthorized : HttpStatus::too_many_requests;
    return std::unexpected(
        http_refusal(status, "Too many wrong tokens came from this address", std::move(headers)));
  }
  failures_.record_failure(approach.address);
  if (trouble) {
    log::error("cannot check a token: {}", trouble->message);
    return std::unexpected(
        http_refusal(HttpStatus::internal_server_error, "The server cannot check tokens. Its log says why"));
  }
  log::info("refused a wrong, expired or revoked token from {}", approach.address);
  return std::unexpected(http_refusal(HttpStatus::unauthorized,
                                      "The bearer token is wrong, expired or revoked", std::move(headers)));
}

Result<> Credentials::admit_to_metrics(std::string token) {
  if (!required()) {
    return fail(
        Code::invalid_argument,
        "the metrics token has no use while the server asks for no token and admits only its own user. "
        "Add --auth-mode bearer");
  }
  if (token.size() < unguessable_length)
    return fail(Code::invalid_argument, "the metrics token must have at least {} characters",
                unguessable_length);
  for (const auto& authority : authorities_) {
    if (authority->identify(token, {}).value_or(std::nullopt))
      return fail(Code::invalid_argument, "the metrics token can call tools too. Give it a value of its own");
  }
  metrics_token_ = std::move(token);
  return {};
}

bool Credentials::opens_metrics(const HttpRequest& request) const {
  return !metrics_token_.empty() && secrets_equal(bearer_token_of(request), metrics_token_);
}

HttpHeaders Credentials::challenge(const Approach& approach, bool token_sent) const {
  std::string value = R"(Bearer realm="mcp")";
  if (token_sent) value += R"(, error="invalid_token")";
  for (const auto& authority : authorities_) {
    if (const std::string more = authority->challenge(approach); !more.empty()) value += ", " + more;
  }
  return {{"WWW-Authenticate", std::move(value)}};
}

Authority* Credentials::serving(std::string_view path) const {
  const auto found = std::ranges::find_if(authorities_, [&](const auto& one) { return one->serves(path); });
  return found != authorities_.end() ? found->get() : nullptr;
}

std::string_view Credentials::kind() {
  if (!required()) return "none";
  return serving("/.well-known/oauth-protected-resource") != nullptr ? "oauth" : "bearer";
}

void Credentials::notice_revocations() {
  for (auto entry = admitted_.begin(); entry != admitted_.end();) {
    auto& [name, admitted] = *entry;
    if (!admitted.authority->has_revoked(name)) {
      ++entry;
      continue;
    }
    log::info("{} has lost its access, so its calls and commands end", name);
    admitted.revoked.request_stop();
    entry = admitted_.erase(entry);
  }
}

}  // namespace cordon::protocol
