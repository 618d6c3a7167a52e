#include "server/oauth/clients.h"

#include <algorithm>

#include <boost/json/parse.hpp>

#include "base/encoding.h"
#include "base/text.h"
#include "server/oauth/schema.h"

namespace cordon::oauth {
namespace {

namespace json = boost::json;

constexpr size_t max_name_bytes = 80;
constexpr size_t max_redirect_uris = 16;
constexpr std::string_view bad_metadata = "invalid_client_metadata";

Outcome<json::object> parse_object(std::string_view text) {
  if (text.starts_with(utf8_mark)) text.remove_prefix(utf8_mark.size());
  json::error_code error;
  json::value value = json::parse(text, error);
  if (error || !value.is_object()) return refuse(bad_metadata, "The client's metadata is not a JSON object.");
  return std::move(value.get_object());
}

/// Empty where the field is absent or null.
Outcome<std::string> text_field(const json::object& metadata, std::string_view name) {
  const json::value* value = metadata.if_contains(name);
  if (value == nullptr || value->is_null()) return std::string();
  if (!value->is_string()) return refuse(bad_metadata, "{} must be a string.", name);
  return std::string(value->get_string());
}

Outcome<std::vector<std::string>> list_field(const json::object& metadata, std::string_view name) {
  std::vector<std::string> list;
  const json::value* value = metadata.if_contains(name);
  if (value == nullptr || value->is_null()) return list;
  if (!value->is_array() || !std::ranges::all_of(value->get_array(), &json::value::is_string))
    return refuse(bad_metadata, "{} must be an array of strings.", name);
  for (const json::value& item : value->get_array()) list.emplace_back(item.get_string());
  return list;
}

Outcome<> require_if_listed(const json::object& metadata, std::string_view name, std::string_view needed) {
  const auto list = TRY(list_field(metadata, name));
  if (list.empty() || std::ranges::count(list, needed) > 0) return {};
  return refuse(bad_metadata, "{} must include {}.", name, needed);
}

Outcome<Client> read_client(const json::object& metadata) {
  TRY(require_if_listed(metadata, "grant_types", "authorization_code"));
  TRY(require_if_listed(metadata, "response_types", "code"));
  const std::string name = TRY(text_field(metadata, "client_name"));
  Client client{.name = excerpt(trim(name), max_name_bytes)};
  client.redirect_uris = TRY(list_field(metadata, "redirect_uris"));
  if (client.redirect_uris.empty() || client.redirect_uris.size() > max_redirect_uris)
    return refuse("invalid_redirect_uri", "redirect_uris must list 1 to {} URIs.", max_redirect_uris);
  for (const std::string& uri : client.redirect_uris) {
    if (const auto redirect = parse_redirect(uri); !redirect)
      return refuse("invalid_redirect_uri", "A redirect URI {}.", redirect.error().message);
  }
  return client;
}

}  // namespace

Outcome<Redirect> Client::redirect_for(std::string_view requested) const {
  if (requested.empty()) {
    if (redirect_uris.size() != 1) return refuse("invalid_request", "The parameter redirect_uri is missing.");
    requested = redirect_uris.front();
  }
  const auto redirect = parse_redirect(requested);
  const auto matches = [&](const std::string& registered) { return redirect_matches(registered, requested); };
  if (!redirect || std::ranges::none_of(redirect_uris, matches))
    return refuse("invalid_request", "The redirect URI is not one that this client has registered.");
  return *redirect;
}

Outcome<Registration> parse_registration(std::string_view text) {
  const json::object metadata = TRY(parse_object(text));
  Client client = TRY(read_client(metadata));
  std::string method = TRY(text_field(metadata, "token_endpoint_auth_method"));
  if (method.empty()) method = "client_secret_basic";
  if (method != "none" && method != "client_secret_basic" && method != "client_secret_post") {
    return refuse(bad_metadata,
                  "token_endpoint_auth_method must be none, client_secret_basic or client_secret_post.");
  }
  return Registration{std::move(client), std::move(method)};
}

Outcome<Client> parse_document(std::string_view text, const std::string& url) {
  const json::object metadata = TRY(parse_object(text));
  if (TRY(text_field(metadata, "client_id")) != url)
    return refuse(bad_metadata, "The client_id in the client's metadata document is not the document's URL.");
  Client client = TRY(read_client(metadata));
  if (client.name.empty()) return refuse(bad_metadata, "The client's metadata document has no client_name.");

  const std::string method = TRY(text_field(metadata, "token_endpoint_auth_method"));
  if (metadata.contains("client_secret") || method.starts_with("client_secret"))
    return refuse(bad_metadata, "A metadata document is public, so its client cannot use a shared secret.");
  const auto alternatives = TRY(list_field(metadata, "token_endpoint_auth_methods_supported"));
  if (!method.empty() && method != "none" && std::ranges::count(alternatives, "none") == 0) {
    return refuse(bad_metadata,
                  "A client with a metadata document must support the token_endpoint_auth_method none.");
  }
  client.id = url;
  client.source = Client::Source::document;
  return client;
}

namespace {

Result<> store_client(state::Transaction& transaction, const Client& client, std::string_view address,
                      bool is_approved) {
  const std::string uris = join(client.redirect_uris, " ");
  TRY(transaction.run("INSERT OR REPLACE INTO clients VALUES (?, ?, ?, ?, ?, ?)",
                      {client.id, client.name, uris, client.secret_hash, address, int64_t{is_approved}}));
  return {};
}

}  // namespace

Clients::Clients(const std::string& state_folder, std::optional<Client> preregistered)
    : database_(open_database(state_folder)), preregistered_(std::move(preregistered)) {}

Result<std::optional<Client>> Clients::find(const std::string& id) {
  if (preregistered_ && preregistered_->id == id) return preregistered_;
  const auto rows = TRY(
      database_.select("SELECT name, redirect_uris, secret_hash, approved FROM clients WHERE id = ?", {id}));
  if (rows.empty()) return std::nullopt;
  const state::Row& row = rows.front();
  Client client{.id = id, .name = row.text(0), .secret_hash = row.text(2), .is_approved = row.number(3) != 0};
  for (const std::string_view uri : split(row.text(1), ' ')) client.redirect_uris.emplace_back(uri);
  return client;
}

Result<> Clients::add(const Client& client, const std::string& address) {
  return database_.write([&](state::Transaction& transaction) -> Result<> {
    TRY(store_client(transaction, client, address, false));
    TRY(transaction.run(R"(
      DELETE FROM clients WHERE (SELECT count(*) FROM clients WHERE approved = 0) > ? AND rowid =
        (SELECT min(rowid) FROM clients WHERE approved = 0 GROUP BY address ORDER BY count(*) DESC, 1 LIMIT 1))",
                        {max_waiting_clients}));
    return {};
  });
}

Result<> Clients::approve(const Client& client) {
  if (client.source != Client::Source::registration || client.is_approved) return {};
  return database_.write(
      [&](state::Transaction& transaction) { return store_client(transaction, client, "", true); });
}

}  // namespace cordon::oauth
