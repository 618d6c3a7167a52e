#pragma once

#include <memory>

#include "git/worktrees/confined_git.h"
#include "server/runtime.h"

namespace cordon::cli {

/// Git in the sandbox, which is set up only if git is needed. `setup` must outlive it.
inline worktrees::RunGit lazy_git(const server::Setup& setup) {
  return [&setup, runtime = std::shared_ptr<server::Runtime>()](
             const worktrees::GitCall& call) mutable -> Result<worktrees::GitAnswer> {
    if (!runtime) runtime = TRY(server::Runtime::create(setup, {}));
    return worktrees::confined_git(runtime->engines().gate, runtime->engines().launcher)(call);
  };
}

}  // namespace cordon::cli
