#pragma once

#include <memory>
#include <vector>

#include "base/error.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/self.h"
#include "server/setup.h"
#include "tools/declare/engines.h"

namespace cordon::audit {
class Log;
}

namespace cordon::commands {
class Observer;
}

namespace cordon::network {
class Bridges;
}

namespace cordon::tree {
class PathClasses;
}

namespace cordon::server {

/// Owns the engines of one workspace. Destroying it ends every command.
class Runtime {
 public:
  struct Options {
    /// Whether this process confines itself to its reach (see reach.h), for good.
    bool confined = false;
    /// Beyond that reach.
    std::vector<sandbox::PathRule> path_rules;
    /// If any, it is opened, and records the patches that commands send.
    std::shared_ptr<audit::Log> audit;
    /// May be null.
    std::shared_ptr<commands::Observer> observer;
    /// Beyond those of the user's file.
    std::vector<proxy::Credential> credentials;
  };

  /// `setup` must outlive it. Starts the broker, and no cell yet.
  static Result<std::unique_ptr<Runtime>> create(const Setup& setup, Options options);
  Runtime(const Setup& setup, std::shared_ptr<tree::PathClasses> classes,
          std::unique_ptr<cell::Confinement> confinement, std::shared_ptr<network::Bridges> bridges,
          const Options& options);
  ~Runtime();

  tools::Engines& engines() { return engines_; }
  network::Bridges& bridges() { return *bridges_; }

 private:
  std::shared_ptr<tree::PathClasses> classes_;
  std::unique_ptr<history::History> history_;
  std::shared_ptr<network::Bridges> bridges_;
  std::unique_ptr<cell::Confinement> confinement_;
  std::unique_ptr<permissions::Gate> gate_;
  std::unique_ptr<commands::Commands> commands_;
  std::unique_ptr<tools::KeptTexts> kept_texts_;
  std::unique_ptr<tools::OpsEngines> ops_;
  std::unique_ptr<delegate::Engine> tasks_;
  std::unique_ptr<trigrams::Index> search_index_;
  std::unique_ptr<git::StatusMemory> status_memory_;
  tools::Engines engines_;
};

}  // namespace cordon::server
