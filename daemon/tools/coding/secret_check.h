#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "tools/declare/tool.h"
#include "workspace/root/read_check.h"
#include "workspace/tree/path_classes.h"

namespace cordon::tools {

/// The path classes, for one call of a tool that reads files. It must outlive the checks that it gives.
class SecretCheck {
 public:
  SecretCheck(const Call& call, std::string_view tool_name, tree::Classes classes)
      : call_(call), tool_name_(tool_name), classes_(std::move(classes)) {}

  /// For the one file that the call names. A secret passes with a grant of `secret_files`.
  workspace::ReadCheck for_named_file();
  /// For files that the call comes across. No secret passes.
  workspace::ReadCheck for_other_files() const;

  /// An engine's result. Where a grant was missing, the failure has the call that asks for it.
  template <class T>
  std::expected<T, Failure> explain(Result<T> result) const {
    if (result) return std::move(*result);
    return std::unexpected(refused_ ? *refused_ : Failure(std::move(result.error())));
  }

 private:
  const Call& call_;
  std::string_view tool_name_;
  tree::Classes classes_;
  std::optional<Failure> refused_;
};

}  // namespace cordon::tools
