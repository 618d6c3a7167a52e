#include "server/oauth/clients.h"

#include "base/text.h"
#include "server/oauth/schema.h"

namespace cordon::oauth {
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
