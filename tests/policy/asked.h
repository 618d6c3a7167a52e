#pragma once

#include <array>
#include <set>

#include <gtest/gtest.h>

#include "base/text.h"
#include "made_up_machine.h"

namespace cordon::policy {

/// The names of the permissions that safe mode would ask for, in alphabetical order.
inline std::string asked_for(std::string_view line, bool has_private_folders = false) {
  MadeUpMachine machine;
  machine.has_private_folders = has_private_folders;
  const Verdict verdict = judge({.text = line}, machine);
  std::set<std::string> names;
  for (const Need& need : verdict.needs) {
    EXPECT_FALSE(need.reason.empty()) << line;
    if (need.permission != Permission::git_write || !verdict.git_is_plain)
      names.emplace(name_of(need.permission));
  }
  return join(std::vector(names.begin(), names.end()), " ");
}

inline void expect_asked(std::string_view permissions, std::span<const std::string_view> lines) {
  for (const std::string_view line : lines) EXPECT_EQ(asked_for(line), permissions) << line;
}

}  // namespace cordon::policy
