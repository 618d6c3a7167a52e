#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/text.h"
#include "support/dice.h"
#include "support/project.h"
#include "workspace/files/listing.h"

namespace cordon::files {

using support::Dice;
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

}  // namespace cordon::files
