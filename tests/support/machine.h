#pragma once

#include <cstdlib>
#include <functional>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

// What tests need to know about the machine that they run on.
namespace cordon::support {

/// The folder with `cordon` and its helper programs.
const std::string& programs_folder();
void use_programs_in(std::string folder);
std::string cordon_program();
/// The top of the source tree. An ordinary user's run may be unable to read it.
std::string source_folder();

bool on_path(std::string_view program);

/// Runs `body` as an ordinary user with no passwd entry, on a copy of the programs that this user can reach.
/// Where the caller is not root it just runs it.
int as_ordinary_user(const std::function<int()>& body);

}  // namespace cordon::support

/// Skips a test that cannot run here, and says why. In CI that is a failure.
#define REQUIRE_OR_SKIP(condition, why)                \
  do {                                                 \
    if (condition) break;                              \
    if (std::getenv("CI") != nullptr) FAIL() << (why); \
    GTEST_SKIP() << (why);                             \
  } while (false)
