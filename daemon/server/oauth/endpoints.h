#pragma once

#include <boost/json/object.hpp>

#include "server/oauth/context.h"
#include "server/oauth/form.h"

// The endpoints. Each may block.
namespace cordon::oauth {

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
