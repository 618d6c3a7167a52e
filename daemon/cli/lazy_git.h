#pragma once

#include <memory>

#include "git/program.h"
#include "server/runtime.h"

namespace cordon::cli {

/// Git in the sandbox, which is set up only if git is needed. `setup` must outlive it.
inline git::Run lazy_git(const server::Setup& setup) {
  return [&setup, runtime = std::shared_ptr<server::Runtime>()](
             const git::Call& call) mutable -> Result<git::Answer> {
    if (!runtime) runtime = TRY(server::Runtime::create(setup, {}));
    return git::confined(runtime->engines().gate, runtime->engines().launcher)(call);
  };
}

}  // namespace cordon::cli
