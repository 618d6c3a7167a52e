#include "ops/formats/json_comments.h"

#include <gtest/gtest.h>

namespace cordon::formats {
namespace {

TEST(JsonComments, BecomeSpacesHoweverTheyEnd) {
  EXPECT_EQ(with_comments_blanked("[/** a **/1/***/,/*/*/2]"), "[         1     ,     2]");
  EXPECT_EQ(with_comments_blanked("1//\"\r\n2//\r3//"), "1   \r\n2  \r3  ");
}

TEST(JsonComments, StringsAndACommentWithNoEndStay) {
  for (const char* json : {R"(["//", "\"/* */", "\\", "//"])", "1 /*/", "\"\\", "/"})
    EXPECT_EQ(with_comments_blanked(json), json);
}

}  // namespace
}  // namespace cordon::formats
