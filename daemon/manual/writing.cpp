#include "manual/writing.h"

#include <algorithm>
#include <iterator>

namespace cordon::manual {

std::vector<const Command*> flatten(const Command& root) {
  std::vector<const Command*> all{&root};
  for (const Command& subcommand : root.subcommands)
    std::ranges::copy(flatten(subcommand), std::back_inserter(all));
  return all;
}

std::string_view name_of(const Command& command) {
  return std::string_view(command.path).substr(command.path.rfind(' ') + 1);
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace cordon::manual
