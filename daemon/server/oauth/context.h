#pragma once

#include "protocol/authority.h"
#include "server/oauth/clients.h"
#include "server/oauth/documents.h"
#include "server/oauth/grants.h"
#include "server/oauth/options.h"
#include "server/oauth/password.h"

namespace cordon::oauth {

using protocol::Approach;

/// What the endpoints share. Each part is thread-safe.
struct Context {
  explicit Context(Options chosen) : options(std::move(chosen)) {}

  const Options options;
  Clients clients{options.state_folder, options.preregistered};
  Grants grants{options.state_folder, options.lifetimes};
  Documents documents{options.fetch};
  Password password{options.password};
  /// The hash of the pre-registered client's secret. A person chose that one, so it may be guessable.
  Password client_secret{options.preregistered ? options.preregistered->secret_hash : ""};
};

}  // namespace cordon::oauth
