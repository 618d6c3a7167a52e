// Finding the helper programs that belong to this build of Cordon.

#pragma once

#include <string>

#include "base/fd.h"

namespace cordon::cell {

/// Cordon's helper programs, opened at start-up: an upgrade or a rebuild cannot then mix versions, and a
/// daemon that stops being root can still run them. One that is missing is an empty descriptor.
struct Programs {
  /// Looks beside the running program, then in ../libexec/cordon.
  static Programs open();

  std::string folder;
  Fd sandbox;
  Fd image_decoder;
  Fd proxy;
};

}  // namespace cordon::cell
