// The whole text of results that were clipped, for read_output.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "commands/terminal/spool.h"
#include "tools/declare/outcome.h"

namespace cordon::tools {

/// It holds the latest few. Thread-safe.
class KeptTexts {
 public:
  static constexpr std::string_view ref_prefix = "result:";

  /// A long text goes to an unnamed file in `folder`.
  explicit KeptTexts(std::string folder);

  /// Gives the call that reads it.
  NextAction keep(const std::string& caller, std::string_view text);

  Result<std::shared_ptr<const commands::Spool>> find(const std::string& caller, std::string_view ref) const;

 private:
  struct Kept {
    std::string caller;
    std::string ref;
    std::shared_ptr<const commands::Spool> text;
  };

  commands::SpoolSpace space_;
  mutable std::mutex mutex_;
  std::deque<Kept> kept_;
};

}  // namespace cordon::tools
