#include "settings/rows.h"

#include <fcntl.h>

#include "base/encoding.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::settings {

Result<std::string> read_secret_file(const std::string& path) {
  const auto text = read_file_at(AT_FDCWD, path, 64 * kib);
  if (!text) return fail(Code::invalid_argument, "is unusable: {}", text.error().message);
  if (text->contains('\0') || !is_utf8(*text)) {
    return fail(Code::invalid_argument, "names a file that {}. Save it as UTF-8",
                text->contains('\0') ? "has NUL bytes, as UTF-16 does" : "is not UTF-8");
  }
  const size_t start = text->starts_with(utf8_mark) ? utf8_mark.size() : 0;
  return std::string(trim(text->substr(start)));
}

}  // namespace cordon::settings
