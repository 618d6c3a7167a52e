#include "tools/ops/checkout.h"

#include "workspace/root/checkout.h"

namespace cordon::tools {

Result<std::string> find_checkout(const workspace::Workspace& workspace, const InCheckout& named) {
  std::optional<std::string> found;
  for (const auto* given : {&named.repository, &named.repository_root, &named.project_root}) {
    if (!*given) continue;
    std::string checkout = TRY(workspace::find_checkout(workspace, **given));
    if (found && *found != checkout) {
      return fail(Code::invalid_argument,
                  "repository, repository_root and project_root mean the same, and name different checkouts. "
                  "Give only one.");
    }
    found = std::move(checkout);
  }
  return found.value_or(workspace.path());
}

Result<workspace::Path> find_checkout_folder(const workspace::Workspace& workspace, const InCheckout& named) {
  const std::string checkout = TRY(find_checkout(workspace, named));
  return workspace::checkout_folder(workspace, checkout);
}

}  // namespace cordon::tools
