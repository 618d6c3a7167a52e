// Taking a secret out of what a server sends back.

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace cordon::proxy {

/// Overwrites each form of a secret in a stream with a placeholder of the same length.
class Mask {
 public:
  explicit Mask(std::vector<std::string> forms);

  /// Makes `piece` what can be sent on now. It keeps back an end that may be the start of a form, until the
  /// next piece shows that it is not, or the `last` comes.
  void apply(std::string& piece, bool last);

 private:
  std::vector<std::string> forms_;
  std::string kept_;
};

/// Unpacks gzip piece by piece, since a mask cannot see into it.
class Gunzip {
 public:
  Gunzip();

  /// Takes bytes off the front of `packed`, and gives a bounded amount, which is empty once more are needed.
  Result<std::string> unpack(std::string_view& packed);
  /// Whether the bytes so far make a whole stream.
  bool is_complete() const { return is_complete_; }

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  bool is_complete_ = true;
};

}  // namespace cordon::proxy
