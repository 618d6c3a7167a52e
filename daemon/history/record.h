#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.h"
#include "history/change.h"
#include "history/report.h"

// The stored form of a patch, which is its journal while it runs and its history afterwards.
//
// A record is the line "cordon-patch 1" and its sections: the summary, the transaction and, only if it has
// any, the transaction's folder modes. A section is its length, its SHA-256 and its fields. A number is
// decimal with a newline, and a string is its length and bytes.
namespace cordon::history {

struct Summary {
  Report report;
  int64_t time = 0;
  /// Digests of the idempotency key and of the request that came with it. Empty without a key.
  std::string key_digest;
  std::string request_digest;
};

struct Record {
  Summary summary;
  Transaction transaction;
};

std::string encode_record(const Record& record);

/// A record that is cut short or altered has `system_error` EBADMSG. One of a newer format is refused too.
/// Messages are clauses to put after the file's name.
Result<Record> read_record(int file);
/// Reads the first section alone.
Result<Summary> read_summary(int file);

}  // namespace cordon::history
