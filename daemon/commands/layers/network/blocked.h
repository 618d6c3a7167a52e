#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "commands/diagnostic.h"
#include "policy/hosts.h"

namespace cordon::network {

/// What one command's proxy turned away. It keeps each thing once, and only the first few. Thread-safe.
class Blocked {
 public:
  explicit Blocked(policy::HostLimit granted) : granted_(std::move(granted)) {}

  /// A grant would allow it.
  void add_host(const std::string& host);
  void add(commands::Diagnostic diagnostic);
  /// What is new since the last call.
  std::vector<commands::Diagnostic> take();

 private:
  const policy::HostLimit granted_;
  std::mutex mutex_;
  std::set<std::string> hosts_;
  bool has_new_host_ = false;
  std::set<std::string> seen_;
  std::vector<commands::Diagnostic> diagnostics_;
};

}  // namespace cordon::network
