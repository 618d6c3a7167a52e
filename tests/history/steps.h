#pragma once

#include <functional>
#include <string_view>

namespace cordon::patch {

/// One filesystem call that is about to be made.
struct Step {
  std::string_view call;
  /// The name that it acts on, for a rename the new one. Empty for a call on a descriptor.
  std::string_view name;
  /// Whether it may add, remove or fill a file or folder.
  bool alters = false;
  /// Of a rename.
  unsigned flags = 0;
};

/// Gives 0 to let the call go ahead, or the errno with which it fails. Its own calls are not steps.
using StepHook = std::function<int(const Step&)>;

/// Shows `hook` every filesystem call that `body` makes on this thread.
void with_steps(const StepHook& hook, const std::function<void()>& body);

}  // namespace cordon::patch
