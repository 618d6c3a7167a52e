#include "permissions/grant_store.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/path.h"
#include "base/text.h"

namespace cordon::permissions {
namespace {

constexpr auto grant_migrations = std::to_array<std::string_view>({R"(
  CREATE TABLE requests (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    writable INTEGER NOT NULL,
    permission TEXT NOT NULL,
    scope TEXT NOT NULL,
    ttl_seconds INTEGER NOT NULL,
    hosts TEXT NOT NULL,    -- packed; empty for every public host
    path TEXT NOT NULL,
    digest TEXT NOT NULL,   -- of the subject; empty for scope session
    tool TEXT NOT NULL,
    reason TEXT NOT NULL,
    subject TEXT NOT NULL   -- packed names and values
  ) STRICT
)"});

constexpr std::string_view grant_columns =
    "id, status, expires_at, writable, permission, scope, ttl_seconds, hosts, path";
constexpr std::string_view no_subject = "'', '', ''";
constexpr std::string_view with_subject = "tool, reason, subject";

std::optional<Record> read_record(const state::Row& row) {
  constexpr std::array statuses{Status::pending, Status::granted, Status::denied, Status::revoked};
  const auto status = std::ranges::find(statuses, row.text(1), [](Status one) { return name_of(one); });
  const auto permission = policy::parse_permission(row.text(4));
  if (status == statuses.end() || !permission) return std::nullopt;

  Record record{
      .id = row.text(0), .status = *status, .writable = row.number(3) != 0, .expires_at = row.number(2)};
  Request& request = record.request;
  request.permission = *permission;
  request.scope = row.text(5) == name_of(Scope::session) ? Scope::session : Scope::once;
  request.ttl_seconds = row.number(6);
  if (!row.text(7).empty()) request.hosts = unpack(row.text(7));
  request.path = row.text(8);
  request.subject.tool = row.text(9);
  request.reason = row.text(10);
  const std::vector<std::string> parts = unpack(row.text(11));
  for (size_t i = 0; i + 1 < parts.size(); i += 2) request.subject.parts.push_back({parts[i], parts[i + 1]});
  return record;
}

Result<std::vector<Record>> select_records(state::Transaction& transaction, std::string_view subject_columns,
                                           std::string_view condition,
                                           std::initializer_list<state::Parameter> parameters) {
  const std::string sql = fmt::format("SELECT {}, {} FROM requests WHERE {} ORDER BY rowid", grant_columns,
                                      subject_columns, condition);
  const std::vector<state::Row> rows = TRY(transaction.run(sql, parameters));
  std::vector<Record> records;
  for (const state::Row& row : rows) {
    if (auto record = read_record(row)) records.push_back(std::move(*record));
  }
  return records;
}

std::string packed_parts(const Subject& subject) {
  std::string packed;
  for (const Subject::Part& part : subject.parts) packed += pack({part.name, part.value});
  return packed;
}

std::unexpected<Error> no_such_request(std::string_view id) {
  return fail(Code::not_found,
              "This workspace has no request or grant {}. It may have expired or been used; "
              "`cordon permissions list` shows the live ones.",
              excerpt(id, 40));
}

}  // namespace

GrantStore::GrantStore(const std::string& state_folder, std::function<int64_t()> now)
    : database_(join_path(state_folder, "permissions.db"), grant_migrations), now_(std::move(now)) {}

Result<std::vector<Record>> GrantStore::list() {
  std::vector<Record> records;
  const Result<> read = database_.read([&](state::Transaction& transaction) -> Result<> {
    records = TRY(select_records(transaction, with_subject, "expires_at > ?", {now_()}));
    return {};
  });
  TRY(read);
  return records;
}

Result<Record> GrantStore::find(std::string_view id) {
  std::vector<Record> records;
  const Result<> read = database_.read([&](state::Transaction& transaction) -> Result<> {
    records = TRY(select_records(transaction, with_subject, "id = ? AND expires_at > ?", {id, now_()}));
    return {};
  });
  TRY(read);
  if (records.empty()) return no_such_request(id);
  return std::move(records.front());
}

Result<Record> GrantStore::submit(const Request& request) {
  if (request.hosts && request.hosts->empty()) {
    return fail(Code::invalid_argument, "A request for no host at all cannot be stored.");
  }
  const std::string digest = request.scope == Scope::once ? request.subject.digest() : "";
  const std::string hosts = request.hosts ? pack(*request.hosts) : "";
  const std::string_view permission = policy::name_of(request.permission);
  Record record{.id = random_hex(6), .request = request, .expires_at = now_() + pending_seconds};

  const Result<> written = database_.write([&](state::Transaction& transaction) -> Result<> {
    TRY(transaction.run("DELETE FROM requests WHERE expires_at <= ?", {now_()}));
    auto equal = TRY(select_records(transaction, with_subject,
                                    "permission = ? AND digest = ? AND hosts = ? AND path = ?",
                                    {permission, digest, hosts, request.path}));
    if (!equal.empty()) {
      record = std::move(equal.front());
      return {};
    }
    const auto pending = TRY(transaction.run("SELECT count(*) FROM requests WHERE status = 'pending'"));
    if (pending.at(0).number(0) >= max_pending) {
      return fail(Code::permission_denied,
                  "{} requests are already waiting, which is the limit. Ask the user to answer them; "
                  "`cordon permissions list` shows them.",
                  max_pending);
    }
    TRY(transaction.run(
        "INSERT INTO requests VALUES (?, 'pending', ?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        {record.id, record.expires_at, permission, name_of(request.scope), request.ttl_seconds, hosts,
         request.path, digest, request.subject.tool, request.reason, packed_parts(request.subject)}));
    return {};
  });
  TRY(written);
  return record;
}

Result<Record> GrantStore::decide(std::string_view id, const std::function<Result<>(Record&)>& change) {
  // A mistyped id or workspace should leave no state behind.
  TRY(find(id));

  Record record;
  const Result<> written = database_.write([&](state::Transaction& transaction) -> Result<> {
    auto found = TRY(select_records(transaction, with_subject, "id = ? AND expires_at > ?", {id, now_()}));
    if (found.empty()) return no_such_request(id);
    record = std::move(found.front());
    TRY(change(record));
    TRY(transaction.run("UPDATE requests SET status = ?, expires_at = ?, writable = ? WHERE id = ?",
                        {name_of(record.status), record.expires_at, int64_t{record.writable}, id}));
    return {};
  });
  TRY(written);
  return record;
}

Result<Record> GrantStore::approve(std::string_view id, bool writable) {
  return decide(id, [&](Record& record) -> Result<> {
    if (writable && record.request.path.empty()) {
      return fail(Code::invalid_argument, "--writable is for filesystem_escape, and {} asks for {}.",
                  record.id, policy::name_of(record.request.permission));
    }
    if (record.status != Status::granted) record.expires_at = now_() + record.request.ttl_seconds;
    record.status = Status::granted;
    record.writable = writable;
    return {};
  });
}

Result<Record> GrantStore::approve_if_pending(std::string_view id, bool writable) {
  return decide(id, [&](Record& record) -> Result<> {
    if (record.status != Status::pending) return {};
    record.status = Status::granted;
    record.expires_at = now_() + record.request.ttl_seconds;
    record.writable = writable && !record.request.path.empty();
    return {};
  });
}

Result<Record> GrantStore::refuse(std::string_view id) {
  return decide(id, [&](Record& record) -> Result<> {
    record.status = record.status == Status::pending || record.status == Status::denied ? Status::denied
                                                                                        : Status::revoked;
    record.expires_at = now_() + refusal_seconds;
    return {};
  });
}

Result<std::vector<Record>> GrantStore::grants_for(const Subject& subject) {
  std::vector<Record> grants;
  const Result<> read = database_.read([&](state::Transaction& transaction) -> Result<> {
    grants = TRY(select_records(transaction, no_subject,
                                "status = 'granted' AND expires_at > ? AND digest IN ('', ?)",
                                {now_(), subject.digest()}));
    return {};
  });
  TRY(read);
  return grants;
}

Result<bool> GrantStore::use_up(const std::vector<Record>& grants) {
  const auto is_once = [](const Record& grant) { return grant.request.scope == Scope::once; };
  if (std::ranges::none_of(grants, is_once)) return true;
  const Result<> written = database_.write([&](state::Transaction& transaction) -> Result<> {
    for (const Record& grant : grants) {
      if (!is_once(grant)) continue;
      const auto deleted = TRY(transaction.run(
          "DELETE FROM requests WHERE id = ? AND status = 'granted' AND expires_at > ? RETURNING id",
          {grant.id, now_()}));
      if (deleted.empty()) return no_such_request(grant.id);
    }
    return {};
  });
  if (!written && written.error().code == Code::not_found) return false;
  TRY(written);
  return true;
}

}  // namespace cordon::permissions
