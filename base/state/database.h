// The SQLite files in the state folder, with their versions and migrations.

#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace cordon::state {

/// Text is stored byte for byte, so it may hold NUL and need not be UTF-8.
using Parameter = std::variant<int64_t, std::string_view>;

/// One row of a result. NULL reads as empty text and as 0.
struct Row {
  std::vector<std::string> columns;

  const std::string& text(size_t column) const { return columns.at(column); }
  int64_t number(size_t column) const;
};

class Connection;

/// An open transaction.
class Transaction {
 public:
  /// Runs one statement, with a parameter for each `?`.
  Result<std::vector<Row>> run(std::string_view sql, std::initializer_list<Parameter> parameters = {});

 private:
  friend class Database;
  Transaction(Connection& connection, const std::string& path) : connection_(connection), path_(path) {}

  Result<> run_script(const std::string& sql);
  std::unexpected<Error> failure() const;

  Connection& connection_;
  const std::string& path_;
};

/// An SQLite file in WAL mode that threads and processes share. Nothing is opened before the first use, and
/// nothing is created before the first write. A file that is deleted or replaced is opened afresh.
class Database {
 public:
  using Work = std::function<Result<>(Transaction&)>;

  /// `migrations[n]` is the SQL that takes version n to n + 1, and must outlive this. A file of a version
  /// beyond the last is refused.
  /// With `shrinks`, a new file gives the space of deleted rows back to the filesystem.
  Database(std::string path, std::span<const std::string_view> migrations, bool shrinks = false);
  ~Database();

  /// Runs `work` on a snapshot. Where the file does not exist, that costs one stat and `work` is not called.
  Result<> read(const Work& work);

  /// Runs `work` while no one else writes. All that it did is kept if it succeeds, and nothing otherwise.
  Result<> write(const Work& work);
  /// The same without waiting for the disk. It survives a kill, and a power cut may take it back whole.
  Result<> write_lazily(const Work& work);
  /// Moves what has been written from the write-ahead log into the file, and empties the log.
  void checkpoint();

  /// A read of one statement. It has no rows where the file does not exist.
  Result<std::vector<Row>> select(std::string_view sql, std::initializer_list<Parameter> parameters = {});
  /// A write of one statement.
  Result<std::vector<Row>> change(std::string_view sql, std::initializer_list<Parameter> parameters);

 private:
  Result<std::vector<Row>> run_alone(bool writes, std::string_view sql,
                                     std::initializer_list<Parameter> parameters);
  Result<> use(bool writes, const Work& work, bool is_lazy = false);
  Result<> open();
  Result<> migrate();
  Result<int64_t> checked_version(Transaction& transaction) const;
  Result<> transact(bool writes, const Work& work);

  std::string path_;
  std::span<const std::string_view> migrations_;
  bool shrinks_;
  std::mutex mutex_;
  std::unique_ptr<Connection> connection_;
  ino_t inode_ = 0;
  /// How the connection is set up.
  bool is_lazy_ = false;
};

}  // namespace cordon::state
