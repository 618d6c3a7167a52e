#include "server/oauth/documents.h"

#include <algorithm>
#include <array>
#include <memory>

#include "base/curl.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "commands/layers/network/ports.h"
#include "sandbox/proxy/route.h"

namespace cordon::oauth {
namespace {

constexpr size_t max_document_bytes = 16 * kib;
/// The time limit for connecting, and separately for the transfer.
constexpr std::chrono::milliseconds fetch_step_time = std::chrono::seconds(5);

/// What libcurl's callbacks share.
struct Transfer {
  Fd socket;
  std::string body;
  std::string cache_control;
  std::string age;
  size_t bytes_of_headers = 0;
  bool is_too_large = false;
};

curl_socket_t hand_over_socket(void* data, curlsocktype /*purpose*/, curl_sockaddr* /*address*/) {
  Fd& socket = static_cast<Transfer*>(data)->socket;
  return socket ? socket.release() : CURL_SOCKET_BAD;
}

int say_connected(void* /*data*/, curl_socket_t /*socket*/, curlsocktype /*purpose*/) {
  return CURL_SOCKOPT_ALREADY_CONNECTED;
}

size_t take_body(char* bytes, size_t /*one*/, size_t size, void* data) {
  auto& transfer = *static_cast<Transfer*>(data);
  transfer.is_too_large = transfer.body.size() + size > max_document_bytes;
  if (transfer.is_too_large) return 0;
  transfer.body.append(bytes, size);
  return size;
}

size_t take_header(char* bytes, size_t /*one*/, size_t size, void* data) {
  auto& transfer = *static_cast<Transfer*>(data);
  transfer.bytes_of_headers += size;
  transfer.is_too_large = transfer.bytes_of_headers > 4 * max_document_bytes;
  if (transfer.is_too_large) return 0;
  const std::string line = to_lower({bytes, size});
  const std::string value = line.substr(line.find(':') + 1);
  if (line.starts_with("cache-control:")) transfer.cache_control += "," + value;
  if (line.starts_with("age:")) transfer.age = value;
  return size;
}

struct Link {
  Fd socket;
  /// See proxy::Route.
  std::optional<std::string> proxy_headers;
};

/// It goes by the proxy's rules for the name and each of its addresses. So a client cannot make Cordon fetch
/// from a private network.
Result<Link> connect_checked(const DocumentUrl& url, const FetchRules& rules) {
  const policy::EgressRules egress = document_rules(rules);
  const policy::Destination destination{url.host, url.port};
  if (policy::judge_host(egress, destination) != policy::HostVerdict::allowed)
    return fail(Code::permission_denied, "{0} is not public. To allow it, use --allow-host {0}", url.host);
  auto route = proxy::find_route(egress, rules.variables, destination, true);
  if (route && route->is_local && network::is_cordons_port(url.port, rules.cordon_port))
    route = std::unexpected(proxy::cordons_own_port(destination));
  if (!route)
    return fail(Code::permission_denied, "{}", trim(route.error().evidence + " " + route.error().fix));
  auto socket =
      proxy::connect_to(route->addresses, route->port, proxy::open_host_socket, {-1, fetch_step_time});
  if (!socket) return fail(Code::permission_denied, "{}: {}", destination.text(), socket.error().message);
  return Link{std::move(*socket), route->proxy_headers};
}

/// libcurl gets only the link's socket, so it resolves no name and opens no connection of its own.
Result<> transfer_over(const Curl& curl, Link link, const DocumentUrl& url, const FetchRules& rules,
                       Transfer& transfer) {
  std::string accept_line = "Accept: application/json";
  std::string nowhere_line = "::127.0.0.1:";
  std::string proxy_line(trim(link.proxy_headers.value_or("")));
  curl_slist accept{accept_line.data(), nullptr};
  curl_slist nowhere{nowhere_line.data(), nullptr};
  curl_slist proxy_header{proxy_line.data(), nullptr};
  std::array<char, CURL_ERROR_SIZE> message{};
  transfer.socket = std::move(link.socket);

  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl.init(), curl.cleanup);
  bool is_ready = handle != nullptr;
  const auto set = [&](CURLoption option, auto value) {
    is_ready = is_ready && curl.set(handle.get(), option, value) == CURLE_OK;
  };
  set(CURLOPT_URL, url.url.c_str());
  set(CURLOPT_HTTPHEADER, &accept);
  set(CURLOPT_USERAGENT, "cordon");
  set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
  set(CURLOPT_TIMEOUT_MS, long{fetch_step_time.count()});
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_ERRORBUFFER, message.data());
  set(CURLOPT_OPENSOCKETFUNCTION, &hand_over_socket);
  set(CURLOPT_SOCKOPTFUNCTION, &say_connected);
  set(CURLOPT_WRITEFUNCTION, &take_body);
  set(CURLOPT_HEADERFUNCTION, &take_header);
  for (const CURLoption option : {CURLOPT_OPENSOCKETDATA, CURLOPT_WRITEDATA, CURLOPT_HEADERDATA})
    set(option, &transfer);
  // The addresses below only keep libcurl from a look-up. It never connects to them.
  set(CURLOPT_NOPROXY, "");
  set(CURLOPT_PROXY, link.proxy_headers ? "http://127.0.0.1" : "");
  if (!link.proxy_headers) set(CURLOPT_CONNECT_TO, &nowhere);
  if (!proxy_line.empty()) set(CURLOPT_PROXYHEADER, &proxy_header);
  if (const auto file = rules.variables.find("SSL_CERT_FILE"); file != rules.variables.end())
    TRY(curl.trust_only(handle.get(), file->second));
  if (!is_ready) return fail(Code::internal_error, "libcurl lacks an option that Cordon needs");

  const CURLcode result = curl.perform(handle.get());
  if (transfer.is_too_large)
    return fail(Code::output_too_large, "it is over {} KiB", max_document_bytes / kib);
  if (result != CURLE_OK)
    return fail(Code::not_found, "{}", message[0] != '\0' ? message.data() : curl.describe(result));
  long status = 0;
  curl.get(handle.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status == 200) return {};
  return fail(Code::not_found, "the status is {}{}", status,
              status / 100 == 3 ? ", and no redirect is followed" : "");
}

}  // namespace

policy::EgressRules document_rules(const FetchRules& rules) {
  policy::EgressRules egress{.has_network = true, .operator_hosts = rules.operator_hosts};
  egress.operator_hosts.emplace_back(policy::every_public_host);
  return egress;
}

int64_t cache_lifetime(std::string_view cache_control, std::string_view age) {
  constexpr std::string_view max_age = "max-age=";
  int64_t lifetime = 300;
  for (const std::string_view part : split(cache_control, ',')) {
    const std::string directive = to_lower(trim(part));
    if (directive == "no-store" || directive == "no-cache") return 0;
    if (directive.starts_with(max_age))
      lifetime = parse_integer<uint32_t>(directive.substr(max_age.size())).value_or(0);
  }
  return std::clamp<int64_t>(lifetime - parse_integer<uint32_t>(trim(age)).value_or(0), 0, 24 * 3600);
}

Result<Fetched> fetch_document(const DocumentUrl& url, const FetchRules& rules) {
  Link link = TRY(connect_checked(url, rules));
  const Curl* curl = TRY(load_curl());
  Transfer transfer;
  TRY(transfer_over(*curl, std::move(link), url, rules, transfer));
  return Fetched{std::move(transfer.body), cache_lifetime(transfer.cache_control, transfer.age)};
}

Outcome<Client> Documents::find(const std::string& client_id, int64_t now) {
  constexpr size_t max_cached_documents = 64;
  const auto url = parse_document_url(client_id);
  if (!url) return refuse("invalid_client", "The client ID {}.", url.error().message);
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(cache_, [&](const auto& entry) { return entry.second.expires <= now; });
    if (const auto found = cache_.find(client_id); found != cache_.end()) return found->second.client;
  }

  const auto fetched = fetch_document(*url, rules_);
  if (!fetched) {
    log::warning("cannot fetch the OAuth client's metadata at {}: {}", client_id, fetched.error().message);
    return refuse("invalid_client", "Cordon cannot fetch the client's metadata document. Its log says why.");
  }
  Client client = TRY(parse_document(fetched->body, client_id));

  const std::scoped_lock lock(mutex_);
  cache_[client_id] = {client, now, now + fetched->lifetime};
  if (cache_.size() > max_cached_documents)
    cache_.erase(
        std::ranges::min_element(cache_, {}, [](const auto& entry) { return entry.second.fetched; }));
  return client;
}

}  // namespace cordon::oauth
