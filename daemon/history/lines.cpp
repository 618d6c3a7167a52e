#include "history/lines.h"

#include <algorithm>

namespace cordon::history {

Lines::Lines(std::string_view text, Endings endings) : text_(text), endings_(endings) {
  if (endings == Endings::any && !text.contains('\n') && text.contains('\r')) separator_ = '\r';
  starts_.push_back(0);
  for (size_t at = 0; at < text.size();) {
    at = std::min(text.find(separator_, at), text.size() - 1) + 1;
    starts_.push_back(static_cast<uint32_t>(at));
  }
}

std::string_view Lines::operator[](size_t line) const {
  std::string_view text = bytes(line, line + 1);
  if (!text.ends_with(separator_)) return text;
  text.remove_suffix(endings_ == Endings::any && text.ends_with("\r\n") ? 2 : 1);
  return text;
}

std::string_view Lines::ending(size_t line) const {
  return bytes(line, line + 1).substr((*this)[line].size());
}

std::string_view Lines::ending_near(size_t line) const {
  const size_t with_endings = terminated() ? size() : size() - 1;
  return with_endings == 0 ? "\n" : ending(std::min(line, with_endings - 1));
}

}  // namespace cordon::history
