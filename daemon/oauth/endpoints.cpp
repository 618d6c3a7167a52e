#include "oauth/endpoints.h"

#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/text.h"

namespace cordon::oauth {
namespace {

struct Credentials {
  std::string id;
  std::string secret;
};

/// The readings of what the client sent, best first. RFC 6749 has both parts of a Basic header form-encoded,
/// and many clients leave that out.
Outcome<std::vector<Credentials>> read_credentials(const HttpRequest& request, const Form& form) {
  constexpr std::string_view basic = "basic ";
  const std::string header = request.header("authorization").value_or("");
  if (!to_lower(header).starts_with(basic)) {
    std::string id = TRY(form.require("client_id"));
    return std::vector<Credentials>{{std::move(id), form.get("client_secret")}};
  }
  const std::string pair = from_base64(trim(header.substr(basic.size()))).value_or("");
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) return refuse("invalid_request", "The Authorization header is malformed.");
  const Credentials raw{pair.substr(0, colon), pair.substr(colon + 1)};
  return std::vector<Credentials>{{form_decode(raw.id), form_decode(raw.secret)}, raw};
}

/// Gives the client's ID.
Outcome<std::string> authenticate(Context& context, const HttpRequest& request, const Form& form) {
  const auto readings = TRY(read_credentials(request, form));
  for (const auto& [id, secret] : readings) {
    const std::optional<Client> client = TRY(context.clients.find(id));
    // A client with a document is public. Its grant shows that the document was checked.
    if (!client && is_document_id(id)) return id;
    if (client && (client->secret_hash.empty() || secrets_equal(sha256_hex(secret), client->secret_hash)))
      return id;
  }
  return std::unexpected(Refusal("invalid_client", "The client is not registered, or its secret is wrong.",
                                 HttpStatus::unauthorized));
}

Outcome<Tokens> grant_tokens(Context& context, const Form& form, const Bearer& bearer) {
  const std::string type = TRY(form.require("grant_type"));
  if (type == "refresh_token") {
    const std::string token = TRY(form.require("refresh_token"));
    return context.grants.refresh(bearer, token, context.options.now());
  }
  if (type != "authorization_code")
    return refuse("unsupported_grant_type", "grant_type must be authorization_code or refresh_token.");
  const std::string code = TRY(form.require("code"));
  const std::string verifier = TRY(form.require("code_verifier"));
  return context.grants.redeem(bearer, code, verifier, form.get("redirect_uri"), context.options.now());
}

}  // namespace

HttpResponse json_response(HttpStatus status, const boost::json::object& body) {
  return {.status = status, .body = boost::json::serialize(body)};
}

Outcome<> check_resources(const Form& form, const Approach& approach) {
  for (const std::string& resource : form.resources()) {
    if (!names_server(resource, approach.base_url))
      return refuse("invalid_target", "This server gives tokens only for {}/mcp.", approach.base_url);
  }
  return {};
}

Outcome<HttpResponse> serve_registration(Context& context, const HttpRequest& request,
                                         const Approach& approach) {
  auto [client, method] = TRY(parse_registration(request.body));
  client.id = random_hex(16);
  boost::json::object answer{
      {"client_id", client.id},
      {"client_id_issued_at", context.options.now()},
      {"redirect_uris", boost::json::array(client.redirect_uris.begin(), client.redirect_uris.end())},
      {"token_endpoint_auth_method", method},
      {"grant_types", boost::json::array{"authorization_code", "refresh_token"}},
      {"response_types", boost::json::array{"code"}}};
  if (!client.name.empty()) answer["client_name"] = client.name;
  if (method != "none") {
    const std::string secret = random_hex(32);
    client.secret_hash = sha256_hex(secret);
    answer["client_secret"] = secret;
    answer["client_secret_expires_at"] = 0;
  }
  TRY(context.clients.add(client, approach.address));
  return json_response(HttpStatus::created, answer);
}

Outcome<HttpResponse> serve_token(Context& context, const HttpRequest& request, const Approach& approach) {
  const Form form = TRY(Form::of_body(request));
  const std::string client_id = TRY(authenticate(context, request, form));
  TRY(check_resources(form, approach));
  const Tokens tokens = TRY(grant_tokens(context, form, {client_id, approach.base_url}));
  return json_response(HttpStatus::ok, {{"access_token", tokens.access},
                                        {"token_type", "Bearer"},
                                        {"expires_in", context.options.lifetimes.access_token},
                                        {"refresh_token", tokens.refresh}});
}

Outcome<HttpResponse> serve_revocation(Context& context, const HttpRequest& request,
                                       const Approach& /*approach*/) {
  const Form form = TRY(Form::of_body(request));
  const std::string client_id = TRY(authenticate(context, request, form));
  const std::string token = TRY(form.require("token"));
  TRY(context.grants.revoke_token(client_id, token));
  return HttpResponse{};
}

}  // namespace cordon::oauth
