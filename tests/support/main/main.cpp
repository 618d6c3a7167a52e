#include <csignal>
#include <string_view>

#include <gtest/gtest.h>

#include "support/machine.h"

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::signal(SIGPIPE, SIG_IGN);
  const auto run_tests = [] { return RUN_ALL_TESTS(); };
  if (argc > 1 && std::string_view(argv[1]) == "--as-ordinary-user") {
    return cordon::support::as_ordinary_user(run_tests);
  }
  return run_tests();
}
