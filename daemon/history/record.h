// The stored form of a change set. The same file serves for recovery while the commit runs, and as its
// entry in the history afterwards.
//
// A record is the line "cordon-patch VERSION" and its sections: the summary, the change set and, only if it
// has any, the change set's folder modes. A section is its length, its SHA-256 and its fields. A number is
// decimal with a newline, and a string is its length and bytes.

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "history/change.h"
#include "history/report.h"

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
};

std::string encode_record(const Record& record);

/// A record that is cut short or altered has `system_error` EBADMSG. One of a newer format is refused too.
/// Messages are clauses to put after the file's name.
Result<Record> read_record(int file);
/// Reads the first section alone.
Result<Summary> read_summary(int file);

}  // namespace cordon::history
