#pragma once

#include <memory>

#include "base/error.h"
#include "server/setup.h"
#include "tools/engines.h"

namespace cordon::guards {
class PathClasses;
}

namespace cordon::server {

/// Owns the engines of one workspace. Destroying it ends every command.
class Runtime {
 public:
  /// `setup` must outlive it. Starts no process yet.
  static Result<std::unique_ptr<Runtime>> create(const Setup& setup);
  Runtime(const Setup& setup, std::shared_ptr<guards::PathClasses> classes,
          std::unique_ptr<confinement::Confinement> confinement);
  ~Runtime();

  tools::Engines& engines() { return engines_; }

 private:
  std::shared_ptr<guards::PathClasses> classes_;
  std::unique_ptr<patch::Engine> patches_;
  std::unique_ptr<confinement::Confinement> confinement_;
  std::unique_ptr<permissions::Gate> gate_;
  std::unique_ptr<commands::Commands> commands_;
  tools::Engines engines_;
};

}  // namespace cordon::server
