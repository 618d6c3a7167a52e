#include "permissions/grant_store.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/shortage.h"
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
)",
                                                                   R"(
  CREATE TABLE asked (
    id TEXT PRIMARY KEY,
    status TEXT NOT NULL,
    expires_at INTEGER NOT NULL,
    writable INTEGER NOT NULL,
    scope TEXT NOT NULL,
    ttl_seconds INTEGER NOT NULL,
    lasts_with_client INTEGER NOT NULL,
    is_clients_own INTEGER NOT NULL,
    in_terminal INTEGER NOT NULL,
    daemon INTEGER NOT NULL,
    caller TEXT NOT NULL,
    over_http INTEGER NOT NULL,
    note TEXT NOT NULL,
    rights TEXT NOT NULL,   -- packed, each of packed fields
    digest TEXT NOT NULL,   -- of the subject; empty unless the scope is once
    tool TEXT NOT NULL,
    reason TEXT NOT NULL,
    subject TEXT NOT NULL
  ) STRICT;
  INSERT INTO asked
    SELECT id, status, expires_at, writable, scope, ttl_seconds, 0, 0, 1, 0, '', 0, '',
           length(CAST(fields AS BLOB)) || ':' || fields, digest, tool, reason, subject
    FROM (SELECT *, length(permission) || ':' || permission || length(CAST(hosts AS BLOB)) || ':' || hosts ||
                    length(CAST(path AS BLOB)) || ':' || path AS fields FROM requests ORDER BY rowid);
  DROP TABLE requests;
  ALTER TABLE asked RENAME TO requests
)"});

constexpr size_t max_note_bytes = 2 * kib;

constexpr std::string_view grant_columns =
    "id, status, expires_at, writable, scope, ttl_seconds, lasts_with_client, is_clients_own, in_terminal, "
    "daemon, "
    "caller, over_http, note, rights";
constexpr std::string_view no_subject = "'', '', ''";
constexpr std::string_view with_subject = "tool, reason, subject";

std::string packed_action(const policy::RemoteAction& action) {
  return pack({std::to_string(static_cast<int>(action.kind)), action.place, action.item, action.method,
               action.operation, action.change, action.is_default_branch ? "default" : "",
               action.is_unproven ? "unproven" : "", action.is_pattern ? "pattern" : ""});
}

std::optional<policy::RemoteAction> read_action(std::string_view packed) {
  const std::vector<std::string> fields = unpack(packed);
  const auto kind = fields.size() == 9 ? parse_integer<uint8_t>(fields[0]) : std::nullopt;
  if (!kind) return std::nullopt;
  return policy::RemoteAction{policy::RemoteAction::Kind{*kind},
                              fields[1],
                              fields[2],
                              fields[3],
                              fields[4],
                              fields[5],
                              !fields[6].empty(),
                              !fields[7].empty(),
                              !fields[8].empty()};
}

/// No hosts stand for every public one. Fields that are missing at the end are empty.
std::string packed_rights(const std::vector<Right>& rights) {
  std::vector<std::string> packed;
  packed.reserve(rights.size());
  for (const Right& right : rights) {
    packed.push_back(
        pack({std::string(policy::name_of(right.permission)), right.hosts ? pack(*right.hosts) : "",
              right.path, right.writes ? "writes" : "", right.effect, pack(right.named_hosts),
              pack(right.prefix), right.is_whole ? "whole" : "", right.folder, pack(right.files),
              right.action ? packed_action(*right.action) : ""}));
  }
  return pack(packed);
}

std::optional<Right> read_right(std::string_view packed) {
  std::vector<std::string> fields = unpack(packed);
  fields.resize(11);
  const auto permission = policy::parse_permission(fields[0]);
  if (!permission) return std::nullopt;
  return Right{*permission,
               fields[1].empty() ? policy::HostLimit() : unpack(fields[1]),
               fields[2],
               !fields[3].empty(),
               fields[4],
               unpack(fields[5]),
               unpack(fields[6]),
               !fields[7].empty(),
               fields[8],
               unpack(fields[9]),
               read_action(fields[10])};
}

std::optional<Record> read_record(const state::Row& row) {
  constexpr std::array statuses{Status::pending, Status::granted, Status::denied, Status::revoked};
  constexpr std::array scopes{Scope::once, Scope::session, Scope::always};
  const auto* const status =
      std::ranges::find(statuses, row.text(1), [](Status one) { return name_of(one); });
  const auto* const scope = std::ranges::find(scopes, row.text(4), [](Scope one) { return name_of(one); });
  if (status == statuses.end() || scope == scopes.end()) return std::nullopt;

  Record record{.id = row.text(0),
                .request = {.scope = *scope,
                            .subject = {.tool = row.text(14)},
                            .reason = row.text(15),
                            .ttl_seconds = row.number(5),
                            .lasts_with_client = row.number(6) != 0,
                            .client = {row.number(9), row.text(10), row.number(11) != 0}},
                .status = *status,
                .writable = row.number(3) != 0,
                .expires_at = row.number(2),
                .is_clients_own = row.number(7) != 0,
                .was_answered_in_terminal = row.number(8) != 0,
                .note = row.text(12)};
  Request& request = record.request;
  for (const std::string& packed : unpack(row.text(13))) {
    auto right = read_right(packed);
    if (!right) return std::nullopt;
    request.rights.push_back(std::move(*right));
  }
  const std::vector<std::string> parts = unpack(row.text(16));
  for (size_t i = 0; i + 1 < parts.size(); i += 2) request.subject.parts.push_back({parts[i], parts[i + 1]});
  return request.rights.empty() ? std::nullopt : std::optional(std::move(record));
}

bool holds(const Request& larger, const Request& request) {
  return std::ranges::all_of(request.rights, [&](const Right& right) {
    return std::ranges::any_of(larger.rights, [&](const Right& other) {
      return other.permission == right.permission && other.hosts == right.hosts && other.path == right.path;
    });
  });
}

/// Narrows the rights of a request that is to last.
Result<> narrow(std::vector<Right>& rights, const Decision& decision) {
  if (!decision.hosts.empty() &&
      std::ranges::count(rights, policy::Permission::network, &Right::permission) == 0)
    return fail(Code::invalid_argument, "--host is for a request for the network, and this is none.");
  bool has_used_pattern = false;
  for (Right& right : rights) {
    if (right.action && decision.prefix)
      return fail(Code::invalid_argument,
                  "--prefix is for a command, and this request is for a push or a write. Use --pattern.");
    if (right.action) {
      right.action = policy::lasting_form(*right.action, decision.pattern);
      has_used_pattern |= decision.pattern && right.action->is_pattern;
    }
    if (right.permission == policy::Permission::network && !decision.hosts.empty()) {
      right.hosts = decision.hosts;
      right.prefix.clear();
      TRY(check_hosts(right));
    }
    if (!right.hosts && !right.named_hosts.empty()) right.hosts = right.named_hosts;
    if (decision.prefix && !right.files.empty())
      return fail(Code::invalid_argument, "--prefix is for a command, and this request is for a file.");
    if (!decision.prefix) continue;
    right.prefix = *decision.prefix;
    right.is_whole = false;
    right.folder.clear();
  }
  if (decision.pattern && !has_used_pattern)
    return fail(Code::invalid_argument,
                "--pattern is for the path of a write or for a branch other than the default, and this "
                "request has neither.");
  return {};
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
    : database_(join_path(state_folder, "permissions.db"), grant_migrations),
      now_(std::move(now)),
      daemons_path_(join_path(state_folder, "permissions.daemons")) {}

Result<int64_t> GrantStore::own_daemon() {
  const std::scoped_lock turn(mutex_);
  if (!own_lock_) {
    int64_t number = 1;
    for (const char byte : from_hex(random_hex(7))) number = (number << 8) + static_cast<unsigned char>(byte);
    auto lock = FileLock::on_file(daemons_path_, {.byte = number, .timeout = no_wait});
    if (!lock && lock.error().code != Code::no_space && !is_shortage(lock.error().system_error))
      return fail(Code::runtime_dir_unwritable, "{}. Fix that, or set XDG_STATE_HOME.", lock.error().message);
    own_lock_ = TRY(std::move(lock));
    own_daemon_ = number;
  }
  return own_daemon_.load();
}

bool GrantStore::is_alive(int64_t daemon) const {
  if (daemon == 0 || daemon == own_daemon_) return daemon != 0;
  const Fd file(::open(daemons_path_.c_str(), O_RDWR | O_CLOEXEC));
  return file && is_byte_locked(file.get(), daemon, daemons_path_).value_or(false);
}

Result<std::vector<Record>> GrantStore::select(state::Transaction& transaction,
                                               std::string_view subject_columns, std::string_view condition,
                                               std::initializer_list<state::Parameter> parameters) const {
  const std::string sql = fmt::format("SELECT {}, {} FROM requests WHERE {} ORDER BY rowid", grant_columns,
                                      subject_columns, condition);
  const std::vector<state::Row> rows = TRY(transaction.run(sql, parameters));
  const int64_t now = now_();
  std::vector<Record> records;
  for (const state::Row& row : rows) {
    std::optional<Record> record = read_record(row);
    if (!record || record->expires_at <= now) continue;
    const Request& request = record->request;
    if (record->status != Status::granted || !request.lasts_with_client || is_alive(request.client.daemon))
      records.push_back(std::move(*record));
  }
  return records;
}

Result<std::vector<Record>> GrantStore::list() {
  std::vector<Record> records;
  TRY(database_.read([&](state::Transaction& transaction) -> Result<> {
    records = TRY(select(transaction, with_subject, "1", {}));
    return {};
  }));
  return records;
}

Result<Record> GrantStore::find(std::string_view id) {
  std::vector<Record> records;
  TRY(database_.read([&](state::Transaction& transaction) -> Result<> {
    records = TRY(select(transaction, with_subject, "id = ?", {id}));
    return {};
  }));
  if (records.empty()) return no_such_request(id);
  return std::move(records.front());
}

/// An agent that is refused often goes another way, so the oldest request that only a refusal made gives way.
Result<> GrantStore::make_room(state::Transaction& transaction) const {
  TRY(transaction.run("DELETE FROM requests WHERE expires_at <= ?", {now_()}));
  if (TRY(transaction.run("SELECT count(*) FROM requests WHERE status = 'pending'")).at(0).number(0) <
      max_pending)
    return {};
  const auto dropped =
      TRY(transaction.run("DELETE FROM requests WHERE rowid = (SELECT min(rowid) FROM requests WHERE status "
                          "= 'pending' AND reason = '') RETURNING 1"));
  if (!dropped.empty()) return {};
  return fail(Code::permission_denied,
              "{} requests are already waiting, which is the limit. Ask the user to answer them; "
              "`cordon permissions list` shows them.",
              max_pending);
}

Result<Record> GrantStore::submit(const Request& request) {
  const auto is_empty = [](const Right& right) { return right.hosts && right.hosts->empty(); };
  if (request.rights.empty() || std::ranges::any_of(request.rights, is_empty))
    return fail(Code::invalid_argument, "A request for nothing at all cannot be stored.");
  const std::string digest = request.scope == Scope::once ? request.subject.digest() : "";
  const Client& client = request.client;
  Record record{.id = random_hex(6), .request = request, .expires_at = now_() + pending_seconds};

  TRY(database_.write([&](state::Transaction& transaction) -> Result<> {
    std::vector<Record> alike =
        TRY(select(transaction, with_subject, "digest = ? AND caller = ? AND status != 'granted'",
                   {digest, client.caller}));
    const auto found =
        std::ranges::find_if(alike, [&](const Record& other) { return holds(other.request, request); });
    if (found != alike.end()) {
      record = std::move(*found);
      // The answer is for whoever asked last.
      record.request.client = client;
      if (record.request.reason.empty()) record.request.reason = request.reason;
      TRY(transaction.run("UPDATE requests SET daemon = ?, over_http = ?, reason = ? WHERE id = ?",
                          {client.daemon, int64_t{client.is_over_http}, record.request.reason, record.id}));
      return {};
    }
    TRY(make_room(transaction));
    TRY(transaction.run(
        "INSERT INTO requests VALUES (?, 'pending', ?, 0, ?, ?, ?, 0, 0, ?, ?, ?, '', ?, ?, ?, ?, ?)",
        {record.id, record.expires_at, name_of(request.scope), request.ttl_seconds,
         int64_t{request.lasts_with_client}, client.daemon, client.caller, int64_t{client.is_over_http},
         packed_rights(request.rights), digest, request.subject.tool, request.reason,
         packed_parts(request.subject)}));
    return {};
  }));
  return record;
}

Result<> GrantStore::grant(Record& record, const Decision& decision) const {
  using Answer = Decision::Answer;
  Request& request = record.request;
  if (decision.writable && !record.has_path()) {
    return fail(Code::invalid_argument, "--writable is for filesystem_escape, and {} asks for {}.", record.id,
                record.permission_names().front());
  }
  const bool was_granted = std::exchange(record.status, Status::granted) == Status::granted;
  const bool has_client = is_alive(request.client.daemon);
  record.writable = decision.writable;
  record.note.clear();
  if (decision.answer == Answer::session && !has_client) {
    return fail(
        Code::invalid_argument,
        "The client that asked for {} has gone, and its session with it. Approve it without --session.",
        record.id);
  }
  if (decision.answer == Answer::session) {
    record.is_clients_own |= request.scope != Scope::session;
    request.scope = Scope::session;
    request.lasts_with_client = true;
  }
  if (decision.answer == Answer::always) {
    record.is_clients_own = false;
    request.scope = Scope::always;
  }
  if (request.scope != Scope::once) {
    TRY(narrow(request.rights, decision));
  } else if (decision.prefix || decision.pattern || !decision.hosts.empty()) {
    return fail(Code::invalid_argument,
                "--prefix, --pattern and --host narrow an answer that lasts. Add --session or --always.");
  }
  if (was_granted && decision.answer == Answer::as_asked) return {};
  request.lasts_with_client &= has_client && request.scope == Scope::session;
  const int64_t seconds = !request.lasts_with_client    ? request.ttl_seconds
                          : request.client.is_over_http ? http_session_seconds
                                                        : longest_session_seconds;
  record.expires_at = request.scope == Scope::always ? never : now_() + seconds;
  return {};
}

Result<Record> GrantStore::answer(std::string_view id, const Decision& decision, Source source) {
  // A mistyped id or workspace should leave no state behind.
  Record record = TRY(find(id));
  TRY(database_.write([&](state::Transaction& transaction) -> Result<> {
    auto found = TRY(select(transaction, with_subject, "id = ?", {id}));
    if (found.empty()) return no_such_request(id);
    record = std::move(found.front());
    if (decision.answer == Decision::Answer::no) {
      record.status = record.status == Status::pending || record.status == Status::denied ? Status::denied
                                                                                          : Status::revoked;
      record.expires_at = now_() + refusal_seconds;
      record.note = utf8_prefix(trim(decision.note), max_note_bytes);
    } else if (source.only_if_pending && record.status != Status::pending) {
      return {};
    } else {
      TRY(grant(record, decision));
    }
    record.was_answered_in_terminal = source.is_in_terminal;
    const Request& request = record.request;
    TRY(transaction.run(
        "UPDATE requests SET status = ?, expires_at = ?, writable = ?, scope = ?4, lasts_with_client = ?, "
        "is_clients_own = ?, "
        "in_terminal = ?, note = ?, rights = ?, digest = iif(?4 = 'once', digest, '') WHERE id = ?",
        {name_of(record.status), record.expires_at, int64_t{record.writable}, name_of(request.scope),
         int64_t{request.lasts_with_client}, int64_t{record.is_clients_own}, int64_t{source.is_in_terminal},
         record.note, packed_rights(request.rights), id}));
    return {};
  }));
  return record;
}

/// It looks first, since a write would create the file and wait for the disk.
Result<> GrantStore::remove_where(std::string_view condition, std::string_view parameter) {
  if (!TRY(database_.select(fmt::format("SELECT 1 FROM requests WHERE {}", condition), {parameter})).empty())
    TRY(database_.change(fmt::format("DELETE FROM requests WHERE {}", condition), {parameter}));
  return {};
}

Result<> GrantStore::withdraw_requests_for(const Subject& subject) {
  return remove_where("status = 'pending' AND reason = '' AND digest = ?", subject.digest());
}

Result<> GrantStore::end_all_of(std::string_view caller) {
  return remove_where("caller = ?", caller);
}

void end_grants_of(const std::string& state_folder, std::string_view caller) {
  if (const Result<> ended = GrantStore(state_folder).end_all_of(caller); !ended)
    log::warning("cannot end the grants of {}: {}", visible(caller), ended.error().message);
}

Result<std::vector<Record>> GrantStore::grants_for(const Subject& subject, std::string_view caller) {
  std::vector<Record> grants;
  TRY(database_.read([&](state::Transaction& transaction) -> Result<> {
    grants = TRY(select(
        transaction, no_subject,
        "status = 'granted' AND digest IN ('', ?) AND (NOT is_clients_own OR (daemon = ? AND caller = ?))",
        {subject.digest(), own_daemon_.load(), caller}));
    return {};
  }));
  return grants;
}

Result<std::vector<Record>> GrantStore::remote_grants(std::string_view caller) {
  std::vector<Record> grants;
  TRY(database_.read([&](state::Transaction& transaction) -> Result<> {
    grants = TRY(select(transaction, no_subject,
                        "status = 'granted' AND tool = ?1 AND (scope != 'once' OR caller = ?3) AND "
                        "(NOT is_clients_own OR (daemon = ?2 AND caller = ?3))",
                        {proxy_tool, own_daemon_.load(), caller}));
    return {};
  }));
  std::ranges::partition(grants, [](const Record& grant) { return grant.request.scope != Scope::once; });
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
