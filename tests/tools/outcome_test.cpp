#include "tools/declare/outcome.h"

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <gmock/gmock.h>

#include "protocol/json_writer.h"
#include "tools/declare/bound.h"

namespace cordon::tools {
namespace {

struct Leaf {
  std::string name;
  int64_t size = 0;
};

void leaf_fields(Fields<Leaf>& fields) {
  fields.add("name", &Leaf::name).add_or_null("size", &Leaf::size);
}

struct Sample : ToolResult {
  std::string title;
  std::vector<Leaf> leaves;
  std::optional<Leaf> first;
  std::optional<bool> matched;
  bool is_cut = false;

  static void declare(Fields<Sample>& fields) {
    fields.add("title", &Sample::title)
        .add("leaves", &Sample::leaves, leaf_fields)
        .add("first", &Sample::first, leaf_fields)
        .add_if_set("matched", &Sample::matched)
        .include(&Sample::first, leaf_fields)
        .when(&Sample::is_cut, [](Fields<Sample>& cut) {
          cut.add_object("cut", [](Fields<Sample>& inner) {
            inner.add("at", [](const Sample& /*sample*/) { return Time{86'400}; });
          });
        });
  }

  TextBlocks to_text() const { return text_blocks(title, ""); }
};

/// What a client receives. Both forms must come to the same bytes.
boost::json::value received(const Outcome<>& outcome) {
  const std::string sent = protocol::write_json(to_call_result(outcome, JsonForm::for_sending));
  EXPECT_TRUE(sent == boost::json::serialize(to_call_result(outcome, JsonForm::for_reading)));
  return boost::json::parse(sent);
}

std::string received_fields(const Outcome<>& outcome) {
  return boost::json::serialize(received(outcome).at("structuredContent"));
}

TEST(Outcome, WhatIsNotSetIsNullOrLeftOutAsDeclared) {
  EXPECT_EQ(received_fields(Sample{}), R"({"ok":true,"title":"","leaves":[],"first":null})");
  EXPECT_EQ(received_fields(Sample{
                .leaves = {{"a", -1}, {"b"}}, .first = Leaf{"c", 3}, .matched = false, .is_cut = true}),
            R"({"ok":true,"title":"","leaves":[{"name":"a","size":-1},{"name":"b","size":null}],)"
            R"("first":{"name":"c","size":3},"matched":false,"name":"c","size":3,)"
            R"("cut":{"at":"1970-01-02T00:00:00Z"}})");
}

TEST(Outcome, TheNamesIncludeEveryOptionalAndNestedField) {
  EXPECT_THAT(field_names(fields_of(nullptr, Sample::declare)),
              testing::ElementsAre("title", "leaves", "leaves.name", "leaves.size", "first", "first.name",
                                   "first.size", "matched", "name", "size", "cut", "cut.at"));
}

TEST(Outcome, WarningsAndTheNextActionAreInBothForms) {
  Sample sample{.title = "Found"};
  sample.warnings = {"Slow."};
  sample.next_action = NextAction{"more", {{"skip", 2}}};
  const boost::json::value result = received(sample);
  EXPECT_EQ(result.at("content").as_array().size(), 2U);
  EXPECT_EQ(result.at_pointer("/content/1/text"), "Warning: Slow.\nNext: more {\"skip\":2}");
  EXPECT_EQ(result.at_pointer("/structuredContent/warnings/0"), "Slow.");
  EXPECT_EQ(result.at_pointer("/structuredContent/next_action/arguments/skip"), 2);
}

TEST(Outcome, BytesThatAreNotUtf8NeverReachTheClient) {
  const boost::json::value result = received(Sample{.title = "caf\xE9", .leaves = {{"\xE2\x82"}}});
  EXPECT_EQ(result.at_pointer("/content/0/text"), "caf\uFFFD");
  EXPECT_EQ(result.at_pointer("/structuredContent/title"), "caf\uFFFD");
  EXPECT_EQ(result.at_pointer("/structuredContent/leaves/0/name"), "\uFFFD\uFFFD");
}

TEST(Outcome, TextsOfEveryLengthSurviveTheWritersBuffer) {
  Sample sample;
  // Each of these bytes takes six, which is the most that any does.
  for (int64_t size = 0; size < 1500; ++size) sample.leaves.push_back({std::string(size, '\x01'), size});
  const boost::json::array leaves = received(sample).at_pointer("/structuredContent/leaves").as_array();
  ASSERT_EQ(leaves.size(), sample.leaves.size());
  for (size_t i = 0; i < leaves.size(); ++i)
    ASSERT_EQ(leaves[i].at("name").as_string(), sample.leaves[i].name);
}

TEST(Outcome, TheSerializedSizeIsThatOfTheLargerForm) {
  for (const Sample& sample : {Sample{.title = "a", .leaves{{std::string(500, '"')}}}, Sample{}}) {
    const boost::json::value result = received(sample);
    EXPECT_GE(serialized_size(sample), boost::json::serialize(result.at("structuredContent")).size());
  }
  Sample wordy;
  wordy.warnings.assign(100, "!");
  EXPECT_GE(serialized_size(wordy), boost::json::serialize(received(wordy).at("content")).size());
}

}  // namespace
}  // namespace cordon::tools
