// The authorization, registration, token and revocation endpoints. Each may block, so they run on workers.

#pragma once

#include <boost/json/object.hpp>

#include "protocol/authority.h"
#include "server/oauth/clients.h"
#include "server/oauth/documents.h"
#include "server/oauth/form.h"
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

HttpResponse json_response(HttpStatus status, const boost::json::object& body);

/// Refuses a `resource` that is not this server.
Outcome<> check_resources(const Form& form, const Approach& approach);

/// GET shows the consent page, and POST takes its form. A refusal is one that must not be redirected.
Outcome<HttpResponse> serve_authorization(Context& context, const HttpRequest& request,
                                          const Approach& approach);

/// Whether serve_authorization may have to fetch a metadata document.
bool names_document(const HttpRequest& request);

Outcome<HttpResponse> serve_registration(Context& context, const HttpRequest& request,
                                         const Approach& approach);
Outcome<HttpResponse> serve_token(Context& context, const HttpRequest& request, const Approach& approach);
Outcome<HttpResponse> serve_revocation(Context& context, const HttpRequest& request,
                                       const Approach& approach);

}  // namespace cordon::oauth
