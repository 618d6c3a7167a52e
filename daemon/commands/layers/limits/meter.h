#pragma once

#include <optional>

#include "commands/cell/companion.h"
#include "commands/layers/limits/subtree.h"

namespace cordon::limits {

/// Owns one command's cgroup, and reports what the kernel did there.
class Meter final : public cell::Companion {
 public:
  Meter(std::shared_ptr<Subtree> subtree, Cgroup cgroup, const Budget& budget);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() override;

  /// For LaunchDescriptors::cgroup. It stays open until the command exits.
  Result<int> open_entrance();

  void on_exit() override { entrance_.reset(); }
  void on_gone() override;
  std::vector<cell::Diagnostic> take_diagnostics() override;

 private:
  void look();

  std::shared_ptr<Subtree> subtree_;
  /// Nothing once it is removed.
  std::optional<Cgroup> cgroup_;
  Budget budget_;
  Fd entrance_;
  uint64_t kills_seen_ = 0;
  uint64_t refusals_seen_ = 0;
  std::vector<cell::Diagnostic> diagnostics_;
};

}  // namespace cordon::limits
