#include "tools/declare/parameter.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>

#include "tools/coding/catalog.h"

namespace cordon::tools {
namespace {

namespace json = boost::json;
using testing::HasSubstr;

/// The checked arguments as JSON, or the error's message.
std::string checked(std::string_view arguments) {
  const std::vector<Parameter> parameters{
      {"count", "", ParameterType::integer, {.min = 1, .max = 9}},
      {"flag", "", ParameterType::boolean},
      {"globs", "", ParameterType::string_list},
      {"env", "", ParameterType::string_map},
      {"signal", "", ParameterType::string, {.choices = {"TERM", "KILL"}}}};
  const auto result = check_arguments(parameters, json::parse(arguments).as_object());
  return result ? json::serialize(*result) : result.error().message;
}

TEST(Arguments, UnambiguousSpellingsAreConverted) {
  EXPECT_EQ(checked(R"({"count": "5", "flag": "True", "signal": "kill"})"),
            R"({"count":5,"flag":true,"signal":"KILL"})");
  EXPECT_EQ(checked(R"({"count": 5.0, "flag": null})"), R"({"count":5})");
  EXPECT_EQ(checked(R"({"globs": "[\"a\", \"b\"]"})"), R"({"globs":["a","b"]})");
  EXPECT_EQ(checked(R"({"globs": "[1]"})"), R"({"globs":["[1]"]})");
  EXPECT_EQ(checked(R"({"env": "{\"CI\": 1}"})"), R"({"env":{"CI":"1"}})");
}

TEST(Arguments, AWrongOneIsNamedWithWhatItMustBe) {
  for (const char* count : {"0", "10", "1.5", "1e300", "18446744073709551615", "\"five\"", "true", "[1]"}) {
    EXPECT_THAT(checked(fmt::format("{{\"count\": {}}}", count)),
                HasSubstr("`count` must be an integer from 1 to 9"));
  }
  EXPECT_THAT(checked(R"({"flag": "maybe"})"), HasSubstr("true or false"));
  EXPECT_THAT(checked(R"({"signal": "HUP"})"), HasSubstr("one of TERM, KILL"));
  EXPECT_THAT(checked(R"({"env": {"A": []}})"), HasSubstr("values are strings"));
  EXPECT_THAT(checked(R"({"cuont": 1})"), HasSubstr("no argument `cuont`. This tool takes count, flag"));
}

TEST(Catalog, HasEighteenToolsInUnder18KB) {
  json::array listing;
  for (const Tool& tool : coding_toolset().tools) listing.push_back(to_json(tool));
  EXPECT_EQ(listing.size(), 18U);
  for (const json::value& tool : listing) EXPECT_EQ(tool.at("_meta").at("anthropic/alwaysLoad"), true);
  EXPECT_LT(json::serialize(listing).size(), 18'000U);
}

}  // namespace
}  // namespace cordon::tools
