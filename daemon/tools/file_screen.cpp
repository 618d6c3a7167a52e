#include "tools/file_screen.h"

#include "tools/refusal.h"

namespace cordon::tools {

workspace::Screen FileScreen::for_named_file() {
  return [this](const std::string& resolved, int file) -> Result<> {
    Result<> screened = classes_.screen(resolved, file);
    if (screened || screened.error().code != Code::permission_required) return screened;
    const auto granted =
        call_.engines.gate.authorize_call(subject_of(tool_name_, call_.arguments),
                                          {{policy::Permission::secret_files, screened.error().message}});
    if (granted) return {};
    refused_ = refusal_failure(granted.error(), tool_name_, call_.arguments);
    return std::unexpected(granted.error().error);
  };
}

workspace::Screen FileScreen::for_other_files() const {
  return [this](const std::string& resolved, int file) { return classes_.screen(resolved, file); };
}

}  // namespace cordon::tools
