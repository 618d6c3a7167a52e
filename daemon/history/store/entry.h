// An entry of the history: what one patch, command or undo changed, and who asked for it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "history/store/version.h"

namespace cordon::history {

/// The numbers of the enums in this file are stored.
enum class Operation { add, update, remove, move };

inline char operation_letter(Operation operation) {
  return std::string_view("AMDR").at(static_cast<size_t>(operation));
}

struct ChangedPath {
  /// A folder's ends in a slash.
  std::string path;
  Operation operation = Operation::update;
};

/// An entry's changes in brief. A folder counts only if nothing in it changed, and a `.git` as one path.
struct Outline {
  static constexpr size_t most_listed = 20;

  size_t added = 0;
  size_t modified = 0;
  size_t deleted = 0;
  std::vector<ChangedPath> first;
  /// The first few files that changed, of which there is no copy.
  std::vector<std::string> not_kept;

  size_t count() const { return added + modified + deleted; }
  /// A path that is listed already counts once.
  void add(const ChangedPath& changed);
  void add(const Outline& later);
};

/// One line, such as "M a.c, D b.c and 3 more". Safe for a terminal.
std::string outline_text(const Outline& outline);

struct Entry {
  enum class Kind : uint8_t {
    patch,
    command,
    undo,
    /// Something that Cordon did itself, such as removing a worktree.
    cleanup,
  };

  int64_t id = 0;
  Kind kind = Kind::patch;
  int64_t time = 0;
  /// Such as "token:laptop", "task:ID" or "user". Empty for a client without a token.
  std::string caller;
  /// The same for all the entries of one command.
  std::string run;
  /// The command line.
  std::string title;
  /// The commit that HEAD led to afterwards, if that is known.
  std::string head;
  /// The entries that it takes back, oldest first. One that is limited to some paths leaves them standing.
  std::vector<int64_t> undoes;
  bool is_partial = false;
  /// The entry that took this one back, or 0.
  int64_t undone_by = 0;
  Outline outline;
  /// For a patch: digests of its idempotency key and of its request, and its encoded Report.
  std::string key_digest;
  std::string request_digest;
  std::string report;
};

std::string_view kind_name(Entry::Kind kind);

void each_field(Is<ChangedPath> auto& v, auto& io) {
  io(v.path, v.operation);
}

void each_field(Is<Outline> auto& v, auto& io) {
  io(v.added, v.modified, v.deleted, v.first, v.not_kept);
}

/// Without the fields that have columns of their own.
void each_field(Is<Entry> auto& v, auto& io) {
  io(v.title, v.head, v.undoes, v.is_partial, v.outline, v.report);
}

}  // namespace cordon::history
