#include "protocol/id_scanner.h"

#include "protocol/jsonrpc.h"

namespace cordon::protocol {
namespace {

constexpr size_t max_id_member_bytes = 512;

}  // namespace

void IdScanner::feed(std::string_view bytes) {
  for (const char byte : bytes) {
    const bool structural = !in_string_;
    if (escaped_) {
      escaped_ = false;
    } else if (byte == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = byte == '\\';
    }

    if (structural && depth_ == 1 && (byte == ',' || byte == '}')) {
      end_member();
    } else if (depth_ > 0 && member_.size() < max_id_member_bytes) {
      member_ += byte;
    }
    if (structural && (byte == '{' || byte == '[')) ++depth_;
    if (structural && (byte == '}' || byte == ']') && depth_ > 0) --depth_;
  }
}

void IdScanner::end_member() {
  if (id_.is_null() && member_.size() < max_id_member_bytes && member_.contains("\"id\"")) {
    if (const auto alone = parse_json("{" + member_ + "}")) id_ = id_of(*alone);
  }
  member_.clear();
}

}  // namespace cordon::protocol
