// The requests on which one running command waits.

#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <vector>

namespace cordon::permissions {

/// The proxy holds a push or a write back, and notes its request here. A call that waits on the command then
/// prompts for it. Thread-safe.
class Appeals {
 public:
  /// `news` is called for each request that is added, and must not block.
  void listen(std::function<void()> news);

  void add(const std::string& id);
  /// False once its prompt is over.
  bool is_open(const std::string& id) const;
  void remove(const std::string& id);

  bool has_news() const;
  /// One that has had no prompt yet, or empty.
  std::string take_for_prompt();
  void end_prompts();

 private:
  enum class Stage { waiting, prompted, over };
  struct Appeal {
    std::string id;
    Stage stage = Stage::waiting;
  };

  mutable std::mutex mutex_;
  std::function<void()> news_;
  /// Several connections may wait for one request.
  std::vector<Appeal> appeals_;
};

}  // namespace cordon::permissions
