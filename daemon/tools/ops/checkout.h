#pragma once

#include <optional>
#include <string>

#include "tools/declare/tool.h"
#include "workspace/root/workspace.h"

// The arguments with which an ops tool is told which checkout to work in.
namespace cordon::tools {

/// The base of a tool's arguments. The three names mean the same.
struct InCheckout {
  std::optional<std::string> repository;
  std::optional<std::string> repository_root;
  std::optional<std::string> project_root;
};

/// Adds InCheckout's arguments to a declaration.
template <class Args>
Declaration<Args>& in_checkout(Declaration<Args>& tool) {
  return tool.arg("repository", &InCheckout::repository, "The workspace (default) or one of its worktrees")
      .arg("repository_root", &InCheckout::repository_root, "The same as repository")
      .arg("project_root", &InCheckout::project_root, "The same as repository");
}

/// The absolute path of the checkout that the arguments name: the workspace, or a work tree of its
/// repository.
Result<std::string> find_checkout(const workspace::Workspace& workspace, const InCheckout& named);

/// The same relative to the workspace, for tools that read files. It refuses a work tree that lies outside.
Result<workspace::Path> find_checkout_folder(const workspace::Workspace& workspace, const InCheckout& named);

}  // namespace cordon::tools
