#include <gtest/gtest.h>

#include "images/view_image.h"
#include "support/project.h"

namespace cordon::images {
namespace {

/// A decoder that says whatever it is told to.
struct ScriptedDecoder : cell::Launcher {
  Result<cell::StartedCommand> start(const permissions::ApprovedCommand& /*command*/,
                                     const sandbox::Streams& /*streams*/) override {
    return fail(Code::internal_error, "no commands here");
  }
  Result<cell::JobResult> run(const cell::Job& /*job*/) override { return result; }

  cell::JobResult result;
};

Result<View> view_with_answer(cell::JobResult result) {
  const support::Project project;
  project.write("a.gif", "GIF89a and so on");
  const std::string home = project.home();
  const auto workspace = workspace::Workspace::open(project.workspace, {home, home, home, home}).value();
  ScriptedDecoder decoder;
  decoder.result = std::move(result);
  return view_image(workspace, decoder, workspace.parse_path("a.gif").value(), {100, {50, 50}}, {});
}

TEST(DecoderAnswer, IsTakenWhenItKeepsToTheLimits) {
  EXPECT_EQ(view_with_answer({.output = "10 10 10 10 0\n"}).value().data, "GIF89a and so on");
  const View view = view_with_answer({.output = "90 90 50 50 0\n\xFF\xD8\xFF"}).value();
  EXPECT_EQ(view.shown.format, image_wire::Format::jpeg);
  EXPECT_EQ(view.original.format, image_wire::Format::gif);
}

TEST(DecoderAnswer, IsRefusedWhenNoSoundDecoderCouldGiveIt) {
  for (const std::string& output : std::vector<std::string>{
           "", "10 10 10 10 0", "10 10 10\n", "-1 10 10 10 0\n", "0 0 0 0 0\n", "90 90 90 90 0\n",
           "90 90 50 50 0\n", "10 10 20 20 0\nGIF89a", "90 90 50 50 0\n<svg/>", "99999 99999 50 50 0\nGIF89a",
           "90 90 50 50 0\nGIF89a" + std::string(100, 'x')}) {
    const auto view = view_with_answer({.output = output});
    ASSERT_FALSE(view) << output;
    EXPECT_EQ(view.error().code, Code::internal_error);
  }
}

TEST(DecoderAnswer, IsIgnoredAfterACrashOrATimeout) {
  EXPECT_FALSE(view_with_answer({.exit = {.signal = 11}, .output = "10 10 10 10 0\n"}));
  EXPECT_FALSE(view_with_answer({.output = "10 10 10 10 0\n", .timed_out = true}));
}

TEST(DecoderAnswer, GivesItsReasonAsShortPlainText) {
  const auto view = view_with_answer({.exit = {.code = 10}, .errors = "\x1b[2J" + std::string(9000, 'x')});
  ASSERT_FALSE(view);
  EXPECT_FALSE(view.error().message.contains('\x1b'));
  EXPECT_LT(view.error().message.size(), 500U);
}

}  // namespace
}  // namespace cordon::images
