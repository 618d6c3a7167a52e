#include "commands/layers/limits/budget.h"

#include <sys/resource.h>

#include <gtest/gtest.h>

#include "base/text.h"

namespace cordon::limits {
namespace {

constexpr uint64_t gib = uint64_t{1} << 30;
constexpr Machine laptop{.memory = 10 * gib, .swap = 4 * gib, .cores = 8, .tasks = 60000};

TEST(Budget, TheDefaultsLeaveTheMachineSomeOfEverything) {
  const Budget budget = choose_budget({}, laptop);
  EXPECT_EQ(budget.memory, 9 * gib);
  EXPECT_EQ(budget.swap, 2 * gib);
  EXPECT_EQ(budget.tasks, 8192U);
}

TEST(Budget, TheDefaultProcessLimitFollowsTheMachine) {
  EXPECT_EQ(choose_budget({}, {.cores = 128, .tasks = 1000000}).tasks, 32768U);
  EXPECT_EQ(choose_budget({}, {.cores = 128, .tasks = 4000}).tasks, 3000U);
}

TEST(Budget, TheOperatorsLimitsAreTakenAsGivenWithNoSwap) {
  settings::Settings settings;
  settings.memory_max = 64 * gib;
  settings.pids_max = 100000;
  const Budget budget = choose_budget(settings, laptop);
  EXPECT_EQ(budget.memory, 64 * gib);
  EXPECT_EQ(budget.swap, 0U);
  EXPECT_EQ(budget.tasks, 100000U);
}

TEST(Budget, SizesReadAsPeopleWriteThem) {
  EXPECT_EQ(describe_size(gib / 2), "512 MiB");
  EXPECT_EQ(describe_size(8 * gib), "8 GiB");
  EXPECT_EQ(describe_size(gib / 2 * 3), "1.5 GiB");
}

TEST(ProcessLimit, OnlyAUserNamespaceOnARecentKernelHasItsOwnCount) {
  using enum sandbox::Tier;
  EXPECT_EQ(what_is_counted(false, full, "6.1.0-59-amd64"), Counted::cell);
  EXPECT_EQ(what_is_counted(false, full, "5.14-rc1"), Counted::cell);
  EXPECT_EQ(what_is_counted(false, full, "5.13.19"), Counted::user);
  EXPECT_EQ(what_is_counted(false, full, "odd"), Counted::user);
  EXPECT_EQ(what_is_counted(false, landlock, "6.1.0"), Counted::user);
  EXPECT_EQ(what_is_counted(false, off, "6.1.0"), Counted::user);
  EXPECT_EQ(what_is_counted(true, full, "6.1.0"), Counted::nothing);
}

TEST(ProcessLimit, ASharedCountLeavesRoomForWhatRunsAlready) {
  EXPECT_GT(process_limit(Counted::user, 10), process_limit(Counted::cell, 10));
}

TEST(ProcessLimit, ItNeverRaisesTheInheritedLimit) {
  rlimit before{};
  ASSERT_EQ(::getrlimit(RLIMIT_NPROC, &before), 0);
  const rlimit lowered{100, before.rlim_max};
  ASSERT_EQ(::setrlimit(RLIMIT_NPROC, &lowered), 0);
  EXPECT_EQ(process_limit(Counted::cell, 5000), 100U);
  ASSERT_EQ(::setrlimit(RLIMIT_NPROC, &before), 0);
}

}  // namespace
}  // namespace cordon::limits
