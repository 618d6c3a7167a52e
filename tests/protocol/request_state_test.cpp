#include <boost/json/parse.hpp>
#include <gtest/gtest.h>

#include "protocol/questions.h"

namespace cordon::protocol {
namespace {

TEST(RequestState, FitsTheSameArgumentsWhateverTheOrderOfTheirMembers) {
  const auto arguments = [](std::string_view text) { return boost::json::parse(text).as_object(); };
  RequestStates states;
  const std::string state = states.issue({"ada", "tool", arguments(R"({"a":[{"x":1,"y":2}],"b":0})")}, "memo",
                                         std::chrono::hours(1));

  EXPECT_FALSE(states.redeem({"ada", "tool", arguments(R"({"a":[{"x":2,"y":1}],"b":0})")}, state));
  EXPECT_TRUE(states.redeem({"ada", "tool", arguments(R"({"b":0,"a":[{"y":2,"x":1}]})")}, state));
}

}  // namespace
}  // namespace cordon::protocol
