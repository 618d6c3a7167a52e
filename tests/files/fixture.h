#pragma once

#include <random>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/text.h"
#include "files/listing.h"
#include "support/project.h"

namespace cordon::files {

using Strings = std::vector<std::string>;

/// A scratch project that the engine works on directly.
struct Tree : support::Project {
  workspace::Workspace open() const {
    return workspace::Workspace::open(workspace,
                                      {home(), home() + "/.config", home() + "/.state", home() + "/.cache"})
        .value();
  }

  Page<ListItem> listing(std::string_view start = ".", Globs globs = {}) const {
    const auto opened = open();
    ListRequest request{
        .path = opened.parse_path(start).value(), .files_only = true, .globs = std::move(globs)};
    request.page.limit = 100'000;
    return list(opened, request, {}).value();
  }

  Strings files(std::string_view start = ".", Globs globs = {}) const {
    Strings paths;
    for (const ListItem& item : listing(start, std::move(globs)).items) paths.push_back(item.entry.key);
    return paths;
  }

  Strings files_by_git() const {
    const std::string output = sh("git ls-files -co --exclude-standard -z | LC_ALL=C sort -zu");
    const auto paths = split(output, '\0');
    return {paths.begin(), paths.end() - 1};
  }
};

/// Random choices that are the same on every machine.
class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  size_t below(size_t limit) { return engine_() % limit; }
  bool one_in(size_t count) { return below(count) == 0; }
  const std::string& pick(const Strings& choices) { return choices[below(choices.size())]; }

  /// Between one and `most` choices, one after another.
  std::string some(const Strings& choices, size_t most) {
    std::string text;
    for (size_t count = 1 + below(most); count > 0; --count) text += pick(choices);
    return text;
  }

 private:
  std::mt19937 engine_;
};

/// CORDON_TEST_ROUNDS makes a differential test try more seeds.
inline unsigned rounds(unsigned usual) {
  const char* text = std::getenv("CORDON_TEST_ROUNDS");
  return text == nullptr ? usual : parse_integer<unsigned>(text).value_or(usual);
}

}  // namespace cordon::files
