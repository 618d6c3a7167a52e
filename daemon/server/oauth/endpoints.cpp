#include "server/oauth/endpoints.h"

#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/text.h"

namespace cordon::oauth {
namespace {

struct Credentials {
  std::string id;
  std::string secret;
};

std::unexpected<Refusal> invalid_client(std::string why) {
  return std::unexpected(Refusal("invalid_client", std::move(why), HttpStatus::unauthorized));
}

/// The client's ID and secret. RFC 6749 has both parts of a Basic header form-encoded, but many clients send
/// them as they are, so this gives both interpretations, the standard's first.
Outcome<std::vector<Credentials>> read_credentials(const HttpRequest& request, const Form& form) {
  constexpr std::string_view basic = "basic ";
  const std::string header = request.header("authorization").value_or("");
  if (!to_lower(header).starts_with(basic)) {
    std::string id = form.get("client_id");
    if (id.empty())
      return invalid_client("The request has neither client_id nor a Basic Authorization header.");
    return std::vector<Credentials>{{std::move(id), form.get("client_secret")}};
  }
  const std::string pair = from_base64(trim(header.substr(basic.size()))).value_or("");
  const size_t colon = pair.find(':');
  if (colon == std::string::npos) return invalid_client("The Authorization header is malformed.");
  const Credentials raw{pair.substr(0, colon), pair.substr(colon + 1)};
  std::vector<Credentials> readings{{form_decode(raw.id), form_decode(raw.secret)}, raw};
  const Credentials posted{form.get("client_id"), form.get("client_secret")};
  std::erase_if(readings, [&](const Credentials& reading) {
    return (!posted.id.empty() && posted.id != reading.id) ||
           (!posted.secret.empty() && posted.secret != reading.secret);
  });
  if (readings.empty())
    return refuse("invalid_request", "The Authorization header and the body have different credentials.");
  return readings;
}

/// Gives the client's ID.
Outcome<std::string> authenticate(Context& context, const HttpRequest& request, const Form& form,
                                  const Approach& approach) {
  const auto readings = TRY(read_credentials(request, form));
  std::optional<Client> client;
  std::string sent_hash;
  for (const auto& [id, secret] : readings) {
    std::optional<Client> found = TRY(context.clients.find(id));
    // A client that a metadata document describes has no secret. The document was checked when the grant was
    // made, so it is not fetched again.
    if (!found && is_document_id(id)) found = Client{.id = id, .source = Client::Source::document};
    if (!found) continue;
    client = std::move(found);
    sent_hash = secret.empty() ? "" : sha256_hex(secret);
    if (secrets_equal(sent_hash, client->secret_hash)) break;
  }
  if (!client) return invalid_client("The client is not registered.");
  if (client->secret_hash.empty() && !sent_hash.empty())
    return invalid_client("The client is public here, so it must send no secret.");
  if (client->source == Client::Source::settings && !sent_hash.empty()) {
    const int64_t wait =
        context.client_secret.check(sent_hash, approach.address, context.options.now()).wait_seconds;
    if (wait > 0) {
      return std::unexpected(Refusal("temporarily_unavailable",
                                     fmt::format("Too many wrong client secrets. Try again in {} s.", wait),
                                     HttpStatus::too_many_requests));
    }
  }
  if (!secrets_equal(sent_hash, client->secret_hash))
    return invalid_client("The client's secret is missing or wrong.");
  return client->id;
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
  // RFC 6749 wants this beside the Cache-Control that every response has.
  return {.status = status, .headers = {{"Pragma", "no-cache"}}, .body = boost::json::serialize(body)};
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
  const std::string client_id = TRY(authenticate(context, request, form, approach));
  TRY(check_resources(form, approach));
  const Tokens tokens = TRY(grant_tokens(context, form, {client_id, approach.base_url}));
  return json_response(HttpStatus::ok, {{"access_token", tokens.access},
                                        {"token_type", "Bearer"},
                                        {"expires_in", context.options.lifetimes.access_token},
                                        {"refresh_token", tokens.refresh}});
}

Outcome<HttpResponse> serve_revocation(Context& context, const HttpRequest& request,
                                       const Approach& approach) {
  const Form form = TRY(Form::of_body(request));
  const std::string client_id = TRY(authenticate(context, request, form, approach));
  const std::string token = TRY(form.require("token"));
  TRY(context.grants.revoke_token(client_id, token));
  return HttpResponse{};
}

}  // namespace cordon::oauth
