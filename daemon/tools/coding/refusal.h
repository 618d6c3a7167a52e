#pragma once

#include <optional>
#include <string_view>

#include "permissions/gate.h"
#include "tools/declare/tool.h"
#include "workspace/root/read_check.h"
#include "workspace/tree/path_classes.h"

// The failures of calls that lack a permission, at each stage: not asked for yet, pending, and denied.
namespace cordon::tools {

/// What a grant of scope `once` covers for a tool that is no command: a patch's text, or all of another
/// tool's checked `arguments`. Give it to Gate::authorize_call, so that request_permissions asks for the
/// same.
permissions::Subject subject_of(std::string_view tool_name, const boost::json::object& arguments);

/// The call of request_permissions that asks for `permission` on behalf of the `refused` call.
NextAction request_action(NextAction refused, policy::Permission permission, std::string_view reason);

/// For a call that the Gate turned away. Its next action asks for the first permission that is missing.
Failure refusal_failure(permissions::Refusal refusal, const Call& call);

/// For a `call` that waits for this request.
Failure pending_failure(const permissions::Record& record, NextAction call, std::string_view workspace);

/// Says in a refusal that this request for all that the call lacks now waits.
void name_request(Failure& refusal, const permissions::Record& record, std::string_view workspace);

/// For a request that the person denied, or a grant that they revoked.
Failure denied_failure(const permissions::Record& record);

/// Keeps one call of a tool that reads files from the secrets. It must outlive the checks that it gives.
class SecretCheck {
 public:
  SecretCheck(const Call& call, tree::Classes classes) : call_(call), classes_(std::move(classes)) {}

  /// For the one file that the call names. A secret passes with a grant of `secret_files`.
  workspace::ReadCheck for_named_file();
  /// For files that the call comes across. No secret passes.
  workspace::ReadCheck for_other_files() const;

  /// An engine's result. Where a grant was missing, the failure has the call that asks for it.
  template <class T>
  Outcome<T> explain(Result<T> result) const {
    if (result) return std::move(*result);
    return std::unexpected(refused_ ? *refused_ : Failure(std::move(result.error())));
  }

 private:
  const Call& call_;
  tree::Classes classes_;
  std::optional<Failure> refused_;
};

}  // namespace cordon::tools
