#include "policy/options.h"

#include <algorithm>

namespace cordon::policy {
namespace {

template <class Test>
bool any_listed(std::string_view list, Test test) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(' '));
    if (test(word)) return true;
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
  return false;
}

/// Adds the options in one argument. True if the last of them takes the next argument as its value.
bool read_options(const Field& field, std::string_view valued, std::vector<Option>& options) {
  // No real run of flags is longer, and each flag costs memory.
  constexpr size_t max_combined = 64;
  const std::string& text = field.text;
  if (text.starts_with("--")) {
    const size_t equals = text.find('=');
    Option& option = options.emplace_back(Option{.name = text.substr(0, equals)});
    if (equals == std::string::npos) return listed(valued, option.name);
    option.value = Field{text.substr(equals + 1), field.is_glob};
    return false;
  }
  for (size_t i = 1; i < text.size(); ++i) {
    Option& option = options.emplace_back(Option{.name = {'-', i < max_combined ? text[i] : shell::unknown}});
    if (i == max_combined) break;
    if (!listed(valued, option.name)) continue;
    if (i + 1 == text.size()) return true;
    option.value = Field{text.substr(i + 1), field.is_glob};
    break;
  }
  return false;
}

}  // namespace

bool listed(std::string_view list, std::string_view word) {
  return any_listed(list, [&](std::string_view entry) { return entry == word; });
}

const Option* Arguments::find(std::string_view names) const {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return any_listed(names, [&](std::string_view name) {
      return option.name.size() > 2 ? name.starts_with(option.name) : name == option.name;
    });
  });
  return found == options.end() ? nullptr : &*found;
}

std::string_view Arguments::operand(size_t index) const {
  return index < operands.size() ? std::string_view(operands[index].text) : std::string_view();
}

Arguments read_arguments(Fields fields, std::string_view valued, OptionPlace place) {
  Arguments arguments;
  bool options_ended = false;
  for (size_t i = 0; i < fields.size(); ++i) {
    const Field& field = fields[i];
    if (options_ended || field.text.size() < 2 || field.text[0] != '-') {
      arguments.operands.push_back(field);
      options_ended |= place == OptionPlace::first;
    } else if (field.text == "--") {
      options_ended = true;
    } else if (read_options(field, valued, arguments.options) && i + 1 < fields.size()) {
      arguments.options.back().value = fields[++i];
    }
  }
  return arguments;
}

}  // namespace cordon::policy
