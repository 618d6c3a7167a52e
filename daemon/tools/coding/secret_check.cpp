#include "tools/coding/secret_check.h"

#include "tools/coding/refusal.h"

namespace cordon::tools {

workspace::ReadCheck SecretCheck::for_named_file() {
  return [this](const std::string& resolved, int file) -> Result<> {
    Result<> checked = classes_.check_read(resolved, file);
    if (checked || checked.error().code != Code::permission_required) return checked;
    const auto granted =
        call_.engines.gate.authorize_call(subject_of(tool_name_, call_.arguments),
                                          {{policy::Permission::secret_files, checked.error().message}});
    if (granted) return {};
    refused_ = refusal_failure(granted.error(), tool_name_, call_.arguments);
    return std::unexpected(granted.error().error);
  };
}

workspace::ReadCheck SecretCheck::for_other_files() const {
  return [this](const std::string& resolved, int file) { return classes_.check_read(resolved, file); };
}

}  // namespace cordon::tools
