#include <fmt/core.h>

#include "base/io.h"
#include "fixture.h"
#include "support/sanitizer.h"

namespace cordon {
namespace {

class LongOutput : public CommandTest {
 protected:
  Reply run_to_end(std::string_view cmd, boost::json::object more = {}) {
    Reply reply = daemon.exec(cmd, std::move(more));
    while (reply.str("status") == "running") reply = type(reply, "");
    return reply;
  }

  size_t peak_memory() {
    const std::string status = support::read_file(fmt::format("/proc/{}/status", daemon.process().pid()));
    return std::stoul(status.substr(status.find("VmHWM:") + 6)) * kib;
  }
};

TEST_F(LongOutput, AnyPageOf20MegabytesCanBeReadBack) {
  project.sh("seq 1000000000 1001999999 >numbers");
  const std::string all = project.read("numbers");
  const Reply reply = run_to_end("cat numbers");
  EXPECT_TRUE(reply.flag("truncated") && reply.flag("stdout_truncated"));
  EXPECT_LE(reply.str("stdout").size(), 64 * kib);
  EXPECT_TRUE(reply.str("stdout").starts_with("1000000000\n") &&
              reply.str("stdout").ends_with("1001999999\n"));
  EXPECT_EQ(reply.number("stdout_dropped_bytes"), 0);

  const Reply omitted = daemon.follow(reply);
  const auto expect_page_at = [&](const Reply& page, size_t offset) {
    const std::string text = page.str("content");
    EXPECT_GE(text.size(), std::min(20 * kib, all.size() - offset));
    EXPECT_TRUE(text == all.substr(offset, text.size())) << offset;
  };
  expect_page_at(omitted, omitted.number("offset"));
  EXPECT_EQ(daemon.follow(omitted).number("offset"), omitted.number("next_offset"));
  for (const size_t offset : {size_t{0}, 64 * kib - 5, 16 * mib - 5, all.size() - 5}) {
    const Reply page =
        daemon.call("read_output", {{"output_ref", reply.str("output_ref")}, {"offset", offset}});
    expect_page_at(page, offset);
    EXPECT_EQ(page.number("total_stream_bytes"), 22'000'000);
  }
  const Reply found =
      daemon.call("read_output", {{"output_ref", reply.str("output_ref")}, {"grep", "^100.500000$"}});
  EXPECT_EQ(found.str("content"), "5500000:1000500000\n16500000:1001500000\n");
}

TEST_F(LongOutput, AGigabyteLeavesTheDaemonSmall) {
  const Reply piped = run_to_end("echo first; head -c 1G /dev/zero; echo last", {{"tty", false}});
  EXPECT_TRUE(piped.str("stdout").ends_with("last\n"));
  const Reply page = daemon.call("read_output", {{"output_ref", piped.str("output_ref")}, {"limit", 6}});
  EXPECT_EQ(page.str("content"), "first\n");
  EXPECT_EQ(page.number("total_stream_bytes") - page.number("evicted_gap_bytes"), 64 * mib);
  EXPECT_EQ(page.number("total_stream_bytes"), 1024 * mib + 11);
  EXPECT_EQ(run_to_end("head -c 70M /dev/zero | tr '\\0' x").number("exit_code"), 0);
  if (support::sanitized_programs() == nullptr) {
    EXPECT_LT(peak_memory(), 64 * mib);
  }
}

TEST_F(LongOutput, OutputThatCannotGoToDiskKeepsItsEndsAndSaysWhy) {
  daemon.exec("true");
  project.sh("for cache in ~/.cache/cordon/*/; do touch \"$cache/output\"; done");
  const Reply reply = run_to_end("seq 100000");
  EXPECT_TRUE(reply.str("stdout").starts_with("1\n2\n") && reply.str("stdout").ends_with("\n100000\n"));
  EXPECT_GT(reply.number("stdout_dropped_bytes"), 0);
  EXPECT_TRUE(reply.str("warnings/0").contains("cannot create"));
}

TEST_F(LongOutput, TheStreamsShareTheBudgetAndEachCutHasItsAction) {
  const Reply both = daemon.exec("seq 1000; seq 2000 >&2", {{"max_output_bytes", 20}});
  EXPECT_EQ(both.str("stdout"), "999\n1000\n");
  EXPECT_EQ(both.str("stderr"), "1999\n2000\n");
  EXPECT_EQ(both.str("next_actions/1/arguments/output_ref"), both.str("output_refs/stderr"));
  EXPECT_TRUE(both.text().contains(both.str("output_refs/stderr")));
  EXPECT_FALSE(daemon.exec("echo 12345678; echo >&2", {{"max_output_bytes", 10}}).flag("truncated"));
}

TEST_F(LongOutput, ASummaryOrAPreviewLeavesTheRestToReadOutput) {
  const Reply summary = daemon.exec("seq 3", {{"verbosity", "summary"}});
  EXPECT_TRUE(summary.str("summary").contains("6 bytes of stdout"));
  EXPECT_FALSE(summary.has("stdout"));
  EXPECT_EQ(daemon.follow(summary).str("content"), "1\n2\n3\n");
  EXPECT_EQ(daemon.exec("seq 3", {{"verbosity", "preview"}, {"preview_bytes", 4}}).str("preview"), "2\n3\n");
}

}  // namespace
}  // namespace cordon
