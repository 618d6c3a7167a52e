#include "server/oauth/server.h"

#include <algorithm>
#include <array>

#include "base/text.h"
#include "base/thread_pool.h"
#include "server/oauth/endpoints.h"
#include "server/oauth/page.h"

namespace cordon::oauth {
namespace {

constexpr std::string_view resource_metadata_path = "/.well-known/oauth-protected-resource";
constexpr std::string_view server_metadata_path = "/.well-known/oauth-authorization-server";

/// Whether the request is for the metadata of the base URL followed by `below`. A client puts the base URL's
/// own path after the well-known name too, and a proxy may have taken that off again.
bool asks_about(std::string_view below, const HttpRequest& request, std::string_view name,
                const Approach& approach) {
  const std::string suffix = request.path().substr(name.size());
  return suffix == below || suffix == fmt::format("{}{}", path_of(approach.base_url), below);
}

std::unexpected<Refusal> no_such_metadata() {
  return std::unexpected(Refusal("invalid_request", "There is no such metadata.", HttpStatus::not_found));
}

Outcome<HttpResponse> serve_resource_metadata(Context& /*context*/, const HttpRequest& request,
                                              const Approach& approach) {
  const std::string endpoint(endpoint_at_end(request.path()));
  const bool is_endpoint = asks_about(endpoint, request, resource_metadata_path, approach);
  if (!is_endpoint && !asks_about("", request, resource_metadata_path, approach)) return no_such_metadata();
  return json_response(HttpStatus::ok, {{"resource", approach.base_url + (is_endpoint ? endpoint : "")},
                                        {"resource_name", "Cordon"},
                                        {"authorization_servers", boost::json::array{approach.base_url}},
                                        {"bearer_methods_supported", boost::json::array{"header"}}});
}

Outcome<HttpResponse> serve_server_metadata(Context& /*context*/, const HttpRequest& request,
                                            const Approach& approach) {
  // A path after the well-known name identifies an issuer (RFC 8414, 3.3), and the MCP endpoint is not one.
  if (!asks_about("", request, server_metadata_path, approach)) return no_such_metadata();
  const std::string& base = approach.base_url;
  const boost::json::array methods{"none", "client_secret_basic", "client_secret_post"};
  return json_response(HttpStatus::ok,
                       {{"issuer", base},
                        {"authorization_endpoint", base + "/oauth/authorize"},
                        {"token_endpoint", base + "/oauth/token"},
                        {"registration_endpoint", base + "/oauth/register"},
                        {"revocation_endpoint", base + "/oauth/revoke"},
                        {"response_types_supported", boost::json::array{"code"}},
                        {"response_modes_supported", boost::json::array{"query"}},
                        {"grant_types_supported", boost::json::array{"authorization_code", "refresh_token"}},
                        {"code_challenge_methods_supported", boost::json::array{"S256"}},
                        {"token_endpoint_auth_methods_supported", methods},
                        {"revocation_endpoint_auth_methods_supported", methods},
                        {"authorization_response_iss_parameter_supported", true},
                        {"client_id_metadata_document_supported", true}});
}

/// Decides where a request runs, and whether the answer is a page.
enum class RouteKind { metadata, registration, tokens, page };

struct Route {
  std::string_view path;
  std::string_view methods;
  RouteKind kind;
  Outcome<HttpResponse> (*serve)(Context&, const HttpRequest&, const Approach&);
};

constexpr auto routes = std::to_array<Route>({
    {resource_metadata_path, "GET", RouteKind::metadata, serve_resource_metadata},
    {server_metadata_path, "GET", RouteKind::metadata, serve_server_metadata},
    {"/oauth/register", "POST", RouteKind::registration, serve_registration},
    {"/oauth/authorize", "GET, POST", RouteKind::page, serve_authorization},
    {"/oauth/token", "POST", RouteKind::tokens, serve_token},
    {"/oauth/revoke", "POST", RouteKind::tokens, serve_revocation},
});

const Route* find_route(std::string_view path) {
  const auto* found = std::ranges::find_if(routes, [&](const Route& route) {
    return path == route.path ||
           (route.kind == RouteKind::metadata && path.starts_with(std::string(route.path) + "/"));
  });
  return found == routes.end() ? nullptr : found;
}

/// Turns an outcome into the response. All routes but the pages allow any origin, which is safe because they
/// grant nothing on the strength of a cookie or the caller's address.
HttpResponse finish(const Route& route, Outcome<HttpResponse> outcome) {
  const bool is_page = route.kind == RouteKind::page;
  HttpResponse response;
  if (outcome) {
    response = std::move(*outcome);
  } else if (const Refusal& refusal = outcome.error(); is_page) {
    response = error_page(refusal);
  } else {
    response = json_response(refusal.status,
                             {{"error", refusal.code}, {"error_description", refusal.plain_description()}});
  }
  if (!is_page) response.headers.emplace_back("Access-Control-Allow-Origin", "*");
  if (response.status == HttpStatus::method_not_allowed)
    response.headers.emplace_back("Allow", route.methods);
  if (response.status == HttpStatus::unauthorized)
    response.headers.emplace_back("WWW-Authenticate", R"(Basic realm="cordon")");
  return response;
}

HttpResponse preflight(const Route& route) {
  // The wildcard does not cover Authorization.
  return {.status = HttpStatus::no_content,
          .headers = {{"Access-Control-Allow-Methods", std::string(route.methods)},
                      {"Access-Control-Allow-Headers", "Authorization, *"},
                      {"Access-Control-Max-Age", "3600"}}};
}

Outcome<> admit(const Route& route, const HttpRequest& request, const Approach& approach) {
  const auto is_method = [&](std::string_view method) { return trim(method) == request.method; };
  if (std::ranges::none_of(split(route.methods, ','), is_method)) {
    return std::unexpected(
        Refusal("invalid_request", fmt::format("Use {}.", route.methods), HttpStatus::method_not_allowed));
  }
  // This also stops DNS rebinding, by which a web page could reach a server on the loopback.
  if (!is_private_channel(approach.base_url)) {
    return refuse("invalid_request",
                  "OAuth needs https, except on the loopback. Behind a tunnel or a proxy, start Cordon with "
                  "--server-url https://NAME. Otherwise use --tls-cert and --tls-key.");
  }
  return {};
}

class Server final : public protocol::Authority {
 public:
  explicit Server(Options options) : context_(std::move(options)) {}
  ~Server() override {
    for (ThreadPool* queue : {&tokens_, &registrations_, &pages_, &fetches_}) queue->drop_waiting();
  }

  Result<std::optional<std::string>> identify(std::string_view token, const Approach& approach) override {
    return context_.grants.identify(token, approach.base_url, context_.options.now());
  }

  bool has_revoked(std::string_view caller) override {
    return !context_.grants.exists(caller).value_or(true);
  }

  std::string challenge(const Approach& approach) const override {
    return fmt::format(R"(resource_metadata="{}{}{}")", approach.base_url, resource_metadata_path,
                       approach.endpoint);
  }

  bool serves(std::string_view path) const override { return find_route(path) != nullptr; }

  void serve(const HttpRequest& request, const Approach& approach,
             const std::function<void(HttpResponse)>& done) override {
    const Route* route = find_route(request.path());
    if (route == nullptr) return done({.status = HttpStatus::not_found});
    if (request.method == "OPTIONS" && route->kind != RouteKind::page)
      return done(finish(*route, preflight(*route)));
    if (const auto admitted = admit(*route, request, approach); !admitted)
      return done(finish(*route, std::unexpected(admitted.error())));

    const auto job = [this, route, request, approach, done] {
      done(finish(*route, run(*route, request, approach)));
    };
    if (route->kind == RouteKind::metadata) return job();
    if (queue_for(*route, request).post(job)) return;
    done(finish(*route,
                std::unexpected(Refusal("temporarily_unavailable", "Cordon is busy. Try again shortly.",
                                        HttpStatus::service_unavailable))));
  }

 private:
  Outcome<HttpResponse> run(const Route& route, const HttpRequest& request, const Approach& approach) {
    try {
      return route.serve(context_, request, approach);
    } catch (const std::exception& fault) {
      return fail(Code::internal_error, "{}", fault.what());
    }
  }

  ThreadPool& queue_for(const Route& route, const HttpRequest& request) {
    if (route.kind == RouteKind::tokens) return tokens_;
    if (route.kind == RouteKind::registration) return registrations_;
    return names_document(request) ? fetches_ : pages_;
  }

  Context context_;
  // Each kind of request has its own queue, so that a flood of one kind holds up no other.
  static constexpr size_t max_waiting = 128;
  ThreadPool tokens_{{.max_waiting = max_waiting}};
  ThreadPool registrations_{{.max_waiting = max_waiting}};
  ThreadPool pages_{{.max_waiting = max_waiting}};
  ThreadPool fetches_{{.max_threads = 4, .max_waiting = max_waiting}};
};

}  // namespace

std::unique_ptr<protocol::Authority> make_server(Options options) {
  return std::make_unique<Server>(std::move(options));
}

}  // namespace cordon::oauth
