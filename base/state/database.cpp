#include "base/state/database.h"

#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>

#include <map>
#include <utility>

#include "base/file_lock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"

namespace cordon::state {
namespace {

constexpr int busy_timeout_ms = 30'000;

using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

int bind_parameter(sqlite3_stmt* statement, int index, const Parameter& parameter) {
  if (const auto* number = std::get_if<int64_t>(&parameter))
    return sqlite3_bind_int64(statement, index, *number);
  const auto text = std::get<std::string_view>(parameter);
  // A null pointer would bind NULL.
  return sqlite3_bind_text64(statement, index, text.empty() ? "" : text.data(), text.size(), SQLITE_STATIC,
                             SQLITE_UTF8);
}

Row read_row(sqlite3_stmt* statement) {
  Row row;
  for (int i = 0; i < sqlite3_column_count(statement); ++i) {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, i));
    row.columns.emplace_back(bytes != nullptr ? bytes : "", sqlite3_column_bytes(statement, i));
  }
  return row;
}

}  // namespace

/// Compiling a statement takes longer than running most, so they are kept.
class Connection {
 public:
  explicit Connection(sqlite3* opened) : handle_(opened, sqlite3_close) {}

  sqlite3* get() const { return handle_.get(); }

  /// Null after a failure.
  sqlite3_stmt* prepare(std::string_view sql) {
    constexpr size_t max_kept = 64;
    if (const auto kept = statements_.find(sql); kept != statements_.end()) return kept->second.get();
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(get(), sql.data(), static_cast<int>(sql.size()), &prepared, nullptr) != SQLITE_OK)
      return nullptr;
    if (statements_.size() == max_kept) statements_.clear();
    statements_.emplace(sql, Statement(prepared, sqlite3_finalize));
    return prepared;
  }

 private:
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_;
  std::map<std::string, Statement, std::less<>> statements_;
};

int64_t Row::number(size_t column) const {
  return parse_integer<int64_t>(text(column)).value_or(0);
}

std::unexpected<Error> Transaction::failure() const {
  const int code = sqlite3_errcode(connection_.get());
  // SQLite's own words for these are only "unable to open" and "disk I/O error".
  if (const int number = sqlite3_system_errno(connection_.get());
      (code == SQLITE_CANTOPEN || code == SQLITE_IOERR) &&
      (number == ENOSPC || number == EDQUOT || is_shortage(number))) {
    return std::unexpected(system_error(number, "cannot use " + visible(path_)));
  }
  const std::string cause =
      fmt::format("cannot use {}: {}", visible(path_), sqlite3_errmsg(connection_.get()));
  switch (code) {
    case SQLITE_FULL:
      return fail(Code::no_space, "{}. Free some space there.", cause);
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
    case SQLITE_PERM:
      return fail(Code::runtime_dir_unwritable, "{}. Make its folder writable, or set XDG_STATE_HOME.",
                  cause);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return fail(Code::internal_error, "{}. Move that file aside to start afresh, or copy a backup over it.",
                  cause);
    default:
      return fail(Code::internal_error, "{}", cause);
  }
}

Result<std::vector<Row>> Transaction::run(std::string_view sql, std::initializer_list<Parameter> parameters) {
  sqlite3_stmt* prepared = connection_.prepare(sql);
  if (prepared == nullptr) return failure();
  const Statement in_use(prepared, [](sqlite3_stmt* statement) {
    sqlite3_reset(statement);
    return sqlite3_clear_bindings(statement);
  });
  int index = 0;
  for (const Parameter& parameter : parameters) {
    if (bind_parameter(prepared, ++index, parameter) != SQLITE_OK) return failure();
  }
  std::vector<Row> rows;
  for (int step = sqlite3_step(prepared); step != SQLITE_DONE; step = sqlite3_step(prepared)) {
    if (step != SQLITE_ROW) return failure();
    rows.push_back(read_row(prepared));
  }
  return rows;
}

Result<> Transaction::run_script(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) return failure();
  return {};
}

Database::Database(std::string path, std::span<const std::string_view> migrations, bool shrinks)
    : path_(std::move(path)), migrations_(migrations), shrinks_(shrinks) {}

Database::~Database() = default;

Result<> Database::read(const Work& work) {
  return use(false, work);
}

Result<> Database::write(const Work& work) {
  return use(true, work);
}

Result<> Database::write_lazily(const Work& work) {
  return use(true, work, true);
}

void Database::checkpoint() {
  const std::scoped_lock lock(mutex_);
  if (connection_)
    sqlite3_wal_checkpoint_v2(connection_->get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE, nullptr, nullptr);
}

Result<std::vector<Row>> Database::select(std::string_view sql, std::initializer_list<Parameter> parameters) {
  return run_alone(false, sql, parameters);
}

Result<std::vector<Row>> Database::change(std::string_view sql, std::initializer_list<Parameter> parameters) {
  return run_alone(true, sql, parameters);
}

Result<std::vector<Row>> Database::run_alone(bool writes, std::string_view sql,
                                             std::initializer_list<Parameter> parameters) {
  std::vector<Row> rows;
  const auto run = [&](Transaction& transaction) -> Result<> {
    rows = TRY(transaction.run(sql, parameters));
    return {};
  };
  TRY(use(writes, run));
  return rows;
}

Result<> Database::use(bool writes, const Work& work, bool is_lazy) {
  const std::scoped_lock lock(mutex_);
  struct stat status{};
  const bool exists = ::stat(path_.c_str(), &status) == 0;
  if (!exists || status.st_ino != inode_) connection_.reset();
  if (!exists && !writes) return {};
  // SQLite falls back to reading where it cannot open a file for writing.
  if (writes && connection_ && sqlite3_db_readonly(connection_->get(), "main") == 1) connection_.reset();

  Result<> result = connection_ ? Result<>() : open();
  if (result && writes && std::exchange(is_lazy_, is_lazy) != is_lazy)
    result = Transaction(*connection_, path_)
                 .run_script(is_lazy ? "PRAGMA synchronous = NORMAL" : "PRAGMA synchronous = FULL");
  const bool opened = result.has_value();
  if (opened) {
    result = transact(writes, [&](Transaction& transaction) -> Result<> {
      // A newer Cordon may have migrated the file since it was opened here.
      TRY(checked_version(transaction));
      return work(transaction);
    });
  }
  // Close a connection that met damage or a read-only file. Kept open, it would go on failing after a repair.
  const bool broken = !result && (result.error().code == Code::internal_error ||
                                  result.error().code == Code::runtime_dir_unwritable);
  if (!opened || broken) connection_.reset();
  return result;
}

Result<> Database::open() {
  const std::string folder(parent_path(path_));
  // SQLite does not wait for another process that is switching the same file to WAL, so they take turns here.
  const Result<> made = make_private_folders(folder);
  const Result<FileLock> turn = made ? FileLock::on_folder(folder) : std::unexpected(made.error());
  if (!turn) {
    if (is_busy(turn.error()) || is_shortage(turn.error().system_error)) return std::unexpected(turn.error());
    const bool full = turn.error().code == Code::no_space;
    return fail(full ? Code::no_space : Code::runtime_dir_unwritable, "{}. Fix that, or set XDG_STATE_HOME.",
                turn.error().message);
  }
  struct stat status{};
  if (::stat(path_.c_str(), &status) != 0) {
    // A deleted database may have left its write-ahead log behind, which must not be replayed into a new one.
    for (const char* suffix : {"-wal", "-shm"}) ::unlink((path_ + suffix).c_str());
  }

  sqlite3* opened = nullptr;
  const int result = sqlite3_open_v2(
      path_.c_str(), &opened, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_ = std::make_unique<Connection>(opened);
  is_lazy_ = false;
  Transaction setup(*connection_, path_);
  if (result != SQLITE_OK) return setup.failure();
  sqlite3_busy_timeout(opened, busy_timeout_ms);
  if (::stat(path_.c_str(), &status) != 0) return fail_errno("cannot inspect {}", visible(path_));
  inode_ = status.st_ino;
  return migrate();
}

Result<> Database::migrate() {
  Transaction setup(*connection_, path_);
  const auto version = static_cast<size_t>(TRY(checked_version(setup)));
  if (version == migrations_.size()) return {};
  if (shrinks_ && version == 0) TRY(setup.run_script("PRAGMA auto_vacuum = FULL"));
  TRY(setup.run_script("PRAGMA journal_mode = WAL"));
  return transact(true, [&](Transaction& transaction) -> Result<> {
    for (const std::string_view step : migrations_.subspan(version))
      TRY(transaction.run_script(std::string(step)));
    return transaction.run_script(fmt::format("PRAGMA user_version = {}", migrations_.size()));
  });
}

Result<int64_t> Database::checked_version(Transaction& transaction) const {
  const int64_t version = TRY(transaction.run("PRAGMA user_version")).at(0).number(0);
  if (static_cast<uint64_t>(version) <= migrations_.size()) return version;
  return fail(
      Code::internal_error,
      "{} has format version {}, and this Cordon reads up to {}. Upgrade Cordon, or delete that file.",
      visible(path_), version, migrations_.size());
}

Result<> Database::transact(bool writes, const Work& work) {
  Transaction transaction(*connection_, path_);
  // Rolls back after a failure or an exception. After a commit there is nothing left to roll back.
  const std::unique_ptr<sqlite3, void (*)(sqlite3*)> rollback(connection_->get(), [](sqlite3* connection) {
    if (sqlite3_get_autocommit(connection) == 0)
      sqlite3_exec(connection, "ROLLBACK", nullptr, nullptr, nullptr);
  });
  TRY(transaction.run(writes ? "BEGIN IMMEDIATE" : "BEGIN"));
  TRY(work(transaction));
  TRY(transaction.run("COMMIT"));
  return {};
}

}  // namespace cordon::state
