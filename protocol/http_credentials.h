// Checks a request's bearer token against each authority, and notices when a caller's access is revoked.

#pragma once

#include <expected>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "protocol/attempt_limiter.h"
#include "protocol/authority.h"

namespace cordon::protocol {

struct Caller {
  /// Empty where no token is needed.
  std::string name;
  std::stop_token revoked;
};

/// Tells who a request's bearer token stands for. Use it on one thread.
class Credentials {
 public:
  /// `token` is the configured one, or empty. Fails where no request could ever match it.
  static Result<Credentials> create(std::string token, std::vector<std::shared_ptr<Authority>> authorities);

  /// Whether requests need a token. Once they do, that never changes.
  bool required();
  std::expected<Caller, HttpResponse> check(const HttpRequest& request, const Approach& approach);

  /// Fails for a token that could be guessed, that opens more, or that no request would be asked for.
  Result<> admit_to_metrics(std::string token);
  /// Whether the request has the token that opens only /metrics.
  bool opens_metrics(const HttpRequest& request) const;

  /// How many requests check() has refused for the token that they carried.
  uint64_t wrong_tokens() const { return wrong_tokens_; }

  /// The authority that serves the path, or null.
  Authority* serving(std::string_view path) const;
  /// How to get a token: "none", "bearer" or "oauth".
  std::string_view kind();

  /// Stops `revoked` for each caller that has been let in and has since lost its access.
  void notice_revocations();

 private:
  struct Admitted {
    Authority* authority = nullptr;
    std::stop_source revoked;
  };

  HttpHeaders challenge(const Approach& approach, bool token_sent) const;

  std::vector<std::shared_ptr<Authority>> authorities_;
  std::string metrics_token_;
  bool required_ = false;
  AttemptLimiter failures_;
  uint64_t wrong_tokens_ = 0;
  std::map<std::string, Admitted> admitted_;
};

}  // namespace cordon::protocol
