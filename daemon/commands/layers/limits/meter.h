#pragma once

#include <optional>

#include "commands/layer.h"
#include "commands/layers/limits/subtree.h"

namespace cordon::limits {

/// Owns one command's cgroup, and reports what the kernel did there.
class Meter final : public commands::Attachment {
 public:
  Meter(std::shared_ptr<Subtree> subtree, Cgroup cgroup, const Budget& budget);
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() override;

  /// For LaunchDescriptors::cgroup. It stays open until the command exits.
  Result<int> open_entrance();

  void check(commands::Remaining /*remaining*/) override { entrance_.reset(); }
  void release() override;
  std::vector<commands::Diagnostic> take_diagnostics() override;

 private:
  void look();

  std::shared_ptr<Subtree> subtree_;
  /// Nothing once it is removed.
  std::optional<Cgroup> cgroup_;
  Budget budget_;
  Fd entrance_;
  uint64_t kills_seen_ = 0;
  uint64_t refusals_seen_ = 0;
  std::vector<commands::Diagnostic> diagnostics_;
};

}  // namespace cordon::limits
