// The authorization endpoint. It keeps nothing before the password is right: the form posts back to the
// request's own URL, which is then checked again.
#include <algorithm>

#include "base/crypto.h"
#include "base/log.h"
#include "base/text.h"
#include "server/oauth/endpoints.h"
#include "server/oauth/grants.h"
#include "server/oauth/page.h"

namespace cordon::oauth {
namespace {

constexpr size_t cookie_bytes = 16;

/// A request whose client and redirect URI are known to belong together.
struct Asking {
  Consent consent;
  std::string state;

  /// The redirect URI with the answer's parameters, `state` and `iss`.
  std::string answer_url(const std::string& parameters) const {
    const std::string& uri = consent.redirect.uri;
    return fmt::format("{}{}{}{}&iss={}", uri, uri.contains('?') ? '&' : '?', parameters,
                       state.empty() ? "" : "&state=" + form_encode(state), form_encode(consent.audience));
  }

  std::string error_url(const Refusal& refusal) const {
    return answer_url(
        fmt::format("error={}&error_description={}", refusal.code, form_encode(refusal.plain_description())));
  }

  /// The form's guard against forged requests. It is valid only with this browser's cookie, and only for the
  /// request that the page showed.
  std::string form_token(std::string_view cookie) const {
    return sha256_hex(
        fmt::format("{} {} {} {}", cookie, consent.challenge, consent.redirect.uri, consent.client.id));
  }
};

std::string_view query_text(const HttpRequest& request) {
  const size_t mark = request.target.find('?');
  return mark == std::string::npos ? "" : std::string_view(request.target).substr(mark + 1);
}

/// Parses the query just strictly enough to identify the client. Any other fault in it must be reported to
/// that client by a redirect (RFC 6749, 4.1.2.1).
Outcome<Form> query_of(const HttpRequest& request) {
  return Form::parse(query_text(request), "client_id redirect_uri");
}

/// 303, since a browser would repeat the form, and so the password, to the target of a 307.
HttpResponse see_other(std::string url) {
  return {.status = HttpStatus::see_other,
          .headers = {{"Location", std::move(url)}, {"Referrer-Policy", "no-referrer"}}};
}

Outcome<Client> find_client(Context& context, const std::string& id) {
  if (std::optional<Client> client = TRY(context.clients.find(id))) return std::move(*client);
  if (is_document_id(id)) return context.documents.find(id, context.options.now());
  return refuse("invalid_client",
                "This client is not registered here. Remove the server from the client, and add it again.");
}

Outcome<> check_parameters(const HttpRequest& request, const Approach& approach) {
  const Form query = TRY(Form::parse(query_text(request)));
  if (TRY(query.require("response_type")) != "code")
    return refuse("unsupported_response_type", "response_type must be code.");
  if (query.get("code_challenge_method") != "S256" || !is_challenge(query.get("code_challenge")))
    return refuse("invalid_request",
                  "PKCE is required: send a code_challenge with code_challenge_method S256.");
  return check_resources(query, approach);
}

/// Anyone can register a redirect URI, so only a trusted one is followed before the person has clicked.
HttpResponse report_to_client(const Asking& asking, const Refusal& refusal) {
  Redirect back = asking.consent.redirect;
  back.uri = asking.error_url(refusal);
  const bool is_trusted = asking.consent.client.is_approved || back.kind == Redirect::Kind::loopback;
  return is_trusted ? see_other(back.uri) : error_page(refusal, back);
}

bool is_https(const Approach& approach) {
  return approach.base_url.starts_with("https:");
}

/// The cookie's name and "=". Over https the name has the __Host- prefix, which keeps a sibling domain from
/// planting the cookie. That matters behind a shared tunnel service.
std::string cookie_start(const Approach& approach) {
  return is_https(approach) ? "__Host-cordon_consent=" : "cordon_consent=";
}

/// Empty where the browser has none.
std::string read_cookie(const HttpRequest& request, const Approach& approach) {
  const std::string start = cookie_start(approach);
  std::string header = request.header("cookie").value_or("");
  std::ranges::replace(header, ',', ';');
  for (const std::string_view part : split(header, ';')) {
    if (!trim(part).starts_with(start)) continue;
    const std::string_view value = trim(part).substr(start.size());
    if (value.size() == 2 * cookie_bytes && form_encode(value) == value) return std::string(value);
  }
  return {};
}

HttpResponse show_form(const Context& context, const Asking& asking, const HttpRequest& request,
                       const Approach& approach) {
  // A page in another tab still needs the cookie that it was made for.
  std::string cookie = read_cookie(request, approach);
  if (cookie.empty()) cookie = random_hex(cookie_bytes);
  HttpResponse response = consent_page(context.options, asking.consent, asking.form_token(cookie));
  response.headers.emplace_back(
      "Set-Cookie", fmt::format("{}{}; Path=/; HttpOnly; SameSite=Lax{}", cookie_start(approach), cookie,
                                is_https(approach) ? "; Secure" : ""));
  return response;
}

/// Cookies are shared between the ports of a host, so the origin that the browser reports is checked too.
Outcome<> check_own_form(const Asking& asking, const Form& form, const HttpRequest& request,
                         const Approach& approach) {
  const std::string origin = origin_of(approach.base_url);
  if (request.header("origin").value_or(origin) != origin ||
      request.header("sec-fetch-site").value_or("same-origin") != "same-origin") {
    return std::unexpected(Refusal("access_denied", fmt::format("The form was not sent from {}.", origin),
                                   HttpStatus::forbidden));
  }
  const std::string cookie = read_cookie(request, approach);
  if (cookie.empty() || !secrets_equal(form.get("form_token"), asking.form_token(cookie))) {
    return std::unexpected(Refusal("access_denied",
                                   "The form is out of date, or this browser blocks Cordon's cookie.",
                                   HttpStatus::forbidden));
  }
  return {};
}

std::string wait_text(int64_t seconds) {
  if (seconds > 90) return fmt::format("{} minutes", (seconds + 59) / 60);
  return seconds == 1 ? "a second" : fmt::format("{} seconds", seconds);
}

Outcome<HttpResponse> take_form(Context& context, const Asking& asking, const HttpRequest& request,
                                const Approach& approach) {
  const Form form = TRY(Form::of_body(request));
  TRY(check_own_form(asking, form, request, approach));
  if (form.get("decision") != "allow")
    return see_other(asking.error_url({"access_denied", "The operator denied the request."}));

  const int64_t now = context.options.now();
  const Password::Verdict verdict = context.password.check(trim(form.get("password")), approach.address, now);
  if (verdict.is_right) {
    TRY(context.clients.approve(asking.consent.client));
    const std::string code = TRY(context.grants.begin(asking.consent, now));
    return see_other(asking.answer_url("code=" + code));
  }

  const bool must_wait = verdict.wait_seconds > 0;
  if (!must_wait) log::warning("a wrong OAuth password came from {}", approach.address);
  HttpResponse response = consent_page(
      context.options, asking.consent, form.get("form_token"),
      must_wait ? fmt::format("Too many wrong passwords. Try again in {}.", wait_text(verdict.wait_seconds))
                : "That is not the password.");
  response.status = must_wait ? HttpStatus::too_many_requests : HttpStatus::forbidden;
  if (must_wait) response.headers.emplace_back("Retry-After", std::to_string(verdict.wait_seconds));
  return response;
}

}  // namespace

bool names_document(const HttpRequest& request) {
  const auto query = query_of(request);
  return query && is_document_id(query->get("client_id"));
}

Outcome<HttpResponse> serve_authorization(Context& context, const HttpRequest& request,
                                          const Approach& approach) {
  const Form query = TRY(query_of(request));
  const std::string client_id = TRY(query.require("client_id"));
  Client client = TRY(find_client(context, client_id));
  Redirect redirect = TRY(client.redirect_for(query.get("redirect_uri")));
  const Asking asking{
      {std::move(client), std::move(redirect), query.get("code_challenge"), approach.base_url},
      query.get("state")};
  if (const auto checked = check_parameters(request, approach); !checked)
    return report_to_client(asking, checked.error());
  if (request.method == "POST") return take_form(context, asking, request, approach);
  return show_form(context, asking, request, approach);
}

}  // namespace cordon::oauth
