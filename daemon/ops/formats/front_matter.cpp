#include <algorithm>

#include "ops/formats/markdown.h"

namespace cordon::formats {

std::optional<FrontMatter> split_front_matter(std::string_view text) {
  size_t yaml_start = 0;
  for (size_t start = 0, number = 1; start < text.size(); ++number) {
    const size_t next = std::min(text.find('\n', start), text.size() - 1) + 1;
    std::string_view line = text.substr(start, next - start);
    line = line.substr(0, line.find_last_not_of(" \t\n") + 1);
    if (number == 1) {
      if (line != "---") break;
      yaml_start = next;
    } else if (line == "---" || line == "...") {
      return FrontMatter{text.substr(yaml_start, start - yaml_start), text.substr(next), number + 1};
    }
    start = next;
  }
  return std::nullopt;
}

}  // namespace cordon::formats
