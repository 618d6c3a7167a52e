// What a command's result says about its connections.

#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "commands/diagnostic.h"
#include "policy/hosts.h"

namespace cordon::network {

/// It keeps each thing once, and only the first few. Thread-safe.
class Notices {
 public:
  explicit Notices(policy::HostLimit granted) : granted_(std::move(granted)) {}

  /// For a host that a grant of `network` would open, and perhaps one of `package_registries` too.
  void add_host(const std::string& host, bool is_registry = false);
  void add(commands::Diagnostic diagnostic);
  /// What is new since the last call.
  std::vector<commands::Diagnostic> take();

 private:
  const policy::HostLimit granted_;
  std::mutex mutex_;
  std::set<std::string> hosts_;
  bool has_new_host_ = false;
  bool are_all_registries_ = true;
  std::set<std::string> seen_;
  std::vector<commands::Diagnostic> diagnostics_;
};

}  // namespace cordon::network
