// The stored form of a change set, from which an interrupted commit is recovered.
//
// A record is the line "cordon-patch VERSION" and its sections: the summary, the change set, its folder modes
// and the rest. A section is its length, its SHA-256 and its fields (see store/fields.h). Version 1 has the
// first two, and the third unless that is empty.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "history/commit/change.h"
#include "history/commit/report.h"

namespace cordon::history {

/// Digests of an idempotency key and of the request that came with it. The first is empty without a key.
struct Idempotency {
  std::string key_digest;
  std::string request_digest;
};

struct Summary {
  Report report;
  int64_t time = 0;
  Idempotency idempotency;
};

struct Record {
  Summary summary;
  ChangeSet change_set;
  /// As in its Entry.
  std::string caller;
  bool is_partial = false;
  /// For an undo: its changes as the history keeps them. Those of a patch follow from the change set.
  std::vector<PathChange> versions;
};

std::string encode_record(const Record& record);

/// A record that is cut short or altered has `system_error` EBADMSG. One of a newer format is refused too.
/// Messages are clauses to put after the file's name.
Result<Record> read_record(int file);

}  // namespace cordon::history
