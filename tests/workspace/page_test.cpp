#include "workspace/files/page.h"

#include <algorithm>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

namespace cordon::files {
namespace {

struct KeyedItem {
  std::string name;

  std::string_view key() const { return name; }
  size_t bytes() const { return name.size(); }
};

TEST(PageCollector, GivesTheFirstItemsHoweverTheRunsOverlap) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    const PageRequest request{.after = round % 2 == 0 ? "" : std::to_string(100 + random() % 200),
                              .limit = 1 + random() % 220};
    std::vector<std::vector<KeyedItem>> runs(1 + random() % 30);
    std::vector<std::string> expected;
    for (size_t number = 100, run = 0; number < 300; ++number) {
      if (random() % 3 == 0) run = random() % runs.size();
      runs[run].push_back({std::to_string(number)});
      if (std::to_string(number) > request.after) expected.push_back(std::to_string(number));
    }
    PageCollector<KeyedItem> collector(request);
    for (std::vector<KeyedItem>& run : runs) collector.add(std::move(run));
    const Page<KeyedItem> page = collector.finish();

    const bool has_more = expected.size() > request.limit;
    if (has_more) {
      EXPECT_FALSE(collector.may_hold(expected[request.limit]));
      expected.resize(request.limit);
    }
    ASSERT_TRUE(std::ranges::equal(page.items, expected, {}, &KeyedItem::name)) << round;
    ASSERT_EQ(page.next.value_or("none"), has_more ? expected.back() : "none");
  }
}

}  // namespace
}  // namespace cordon::files
