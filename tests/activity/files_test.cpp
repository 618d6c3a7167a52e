#include "activity/files.h"

#include <filesystem>

#include <gmock/gmock.h>

#include "support/scratch.h"

namespace cordon::activity {
namespace {

std::string line_at(int64_t time, size_t padding = 0) {
  return fmt::format(R"({{"version":1,"time_ms":{},"subject":"{}"}})"
                     "\n",
                     time, std::string(padding, 'x'));
}

std::vector<int64_t> times_in(Reader& reader) {
  const std::vector<Event> events = reader.read_new().value();
  std::vector<int64_t> times;
  times.reserve(events.size());
  for (const Event& event : events) times.push_back(event.time_ms);
  return times;
}

TEST(ActivityFiles, StayBoundedAndAFollowerMissesNothing) {
  const support::Scratch state;
  Reader follower(state.path());
  constexpr size_t line_bytes = max_file_bytes / 4;
  for (int64_t time = 0; time < 14; time += 2) {
    ASSERT_TRUE(append_lines(state.path(), line_at(time, line_bytes)));
    ASSERT_TRUE(append_lines(state.path(), line_at(time + 1, line_bytes)));
    EXPECT_THAT(times_in(follower), testing::ElementsAre(time, time + 1));
    EXPECT_THAT(times_in(follower), testing::IsEmpty());
  }
  size_t bytes = 0;
  for (const auto& file : std::filesystem::directory_iterator(state.path())) bytes += file.file_size();
  EXPECT_LT(bytes, 2 * max_file_bytes);
  Reader newcomer(state.path());
  EXPECT_THAT(times_in(newcomer), testing::ElementsAre(8, 9, 10, 11, 12, 13));
}

TEST(ActivityFiles, ADamagedLineSpoilsNoOther) {
  const support::Scratch state;
  support::write_file(state.path() + "/activity.jsonl",
                      line_at(1) + "[]\n{\"version\":1,\"time_ms\":\"x\"}\n{\"vers");
  Reader reader(state.path());
  EXPECT_THAT(times_in(reader), testing::ElementsAre(1));
  ASSERT_TRUE(append_lines(state.path(), line_at(2)));
  EXPECT_THAT(times_in(reader), testing::ElementsAre(2));
}

TEST(ActivityFiles, ANewerFormatIsRefused) {
  const support::Scratch state;
  ASSERT_TRUE(append_lines(state.path(), "{\"version\":2}\n"));
  EXPECT_THAT(Reader(state.path()).read_new().error().message, testing::HasSubstr("A newer Cordon"));
}

}  // namespace
}  // namespace cordon::activity
