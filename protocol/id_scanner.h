#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

namespace cordon::protocol {

/// Finds the id of a message that cannot be parsed, so that the error reaches the call that waits for it.
/// It follows only strings and brackets, in constant memory. Many clients put the id last.
class IdScanner {
 public:
  void feed(std::string_view bytes);
  /// The top-level "id", or null.
  const boost::json::value& id() const { return id_; }

 private:
  void end_member();

  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  /// The start of the current top-level member, as in `"id": 7`.
  std::string member_;
  boost::json::value id_;
};

}  // namespace cordon::protocol
