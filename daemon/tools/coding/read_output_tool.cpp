#include "tools/coding/read_output_tool.h"

#include "base/io.h"
#include "base/text.h"
#include "commands/running/commands.h"
#include "tools/coding/command_report.h"

namespace cordon::tools {
namespace {

struct ReadOutputArgs {
  std::string output_ref;
  std::string stream;
  int64_t offset = 0;
  int64_t limit = 32 * kib;
  std::string grep;
};

struct StreamRef {
  std::string command_id;
  commands::StreamIndex stream = commands::standard_output;
};

/// A bare command id will do too. `stream` overrides the one in the reference.
Result<StreamRef> parse_stream_ref(const ReadOutputArgs& args) {
  const std::vector<std::string_view> parts = split(trim(args.output_ref), ':');
  const std::string_view named = parts.size() == 3 ? parts[2] : "stdout";
  if (parts.size() > 3 || (parts.size() > 1 && parts[0] != "command") ||
      (named != "stdout" && named != "stderr")) {
    return fail(Code::invalid_argument,
                "`output_ref` must be command:<id>:stdout or command:<id>:stderr, not \"{}\".",
                excerpt(args.output_ref, 80));
  }
  const bool errors = (args.stream.empty() ? named : args.stream) == "stderr";
  return StreamRef{std::string(parts[parts.size() > 1 ? 1 : 0]),
                   errors ? commands::standard_error : commands::standard_output};
}

std::string page_note(const std::string& ref, const commands::Page& page, bool searched, bool open) {
  std::string note = fmt::format("{}: {} {} to {} of {}{}.", ref, searched ? "searched bytes" : "bytes",
                                 page.offset, page.next_offset, page.extent.size, open ? " so far" : "");
  if (searched) note += page.content.empty() ? " No line matches." : " Each line starts with its offset.";
  if (page.extent.gap() > 0) {
    note += fmt::format(" Bytes {} to {} are no longer kept.", page.extent.head_end, page.extent.tail_start);
  }
  return note;
}

Outcome read_output(const ReadOutputArgs& args, const Call& call) {
  const StreamRef wanted = TRY(parse_stream_ref(args));
  std::optional<commands::Pattern> pattern;
  if (!args.grep.empty()) pattern = TRY(commands::Pattern::compile(args.grep, "grep"));
  const commands::KeptOutput kept =
      TRY(call.engines.commands.output(call.caller, wanted.command_id, wanted.stream));
  commands::Page page =
      TRY(pattern ? grep_page(*kept.spool, args.offset, args.limit, *pattern, call.cancelled)
                  : read_page(*kept.spool, args.offset, args.limit, kept.open));

  const std::string ref = output_ref(wanted.command_id, wanted.stream);
  const bool more = page.truncated || kept.open;
  Success result{.fields = {{"output_ref", ref},
                            {"stream", stream_name(wanted.stream)},
                            {"content", page.content},
                            {"offset", page.offset},
                            {"next_offset", more ? boost::json::value(page.next_offset) : nullptr},
                            {"total_stream_bytes", page.extent.size},
                            {"head_retained_bytes", page.extent.head_end},
                            {"evicted_gap_bytes", page.extent.gap()},
                            {"omitted_bytes", page.omitted_bytes},
                            {"truncated", page.truncated}},
                 .text = {page.content, page_note(ref, page, pattern.has_value(), kept.open)}};
  result.warnings =
      commands::warnings_about(*kept.spool, stream_name(wanted.stream), page.content, page.extent.gap() > 0);
  if (page.truncated) {
    result.next_action = {"read_output", call.arguments};
    result.next_action->arguments["offset"] = page.next_offset;
  }
  return result;
}

}  // namespace

Tool read_output_tool() {
  return Declaration<ReadOutputArgs>(
             {.name = "read_output",
              .title = "Read output",
              .description =
                  "Page through, or grep, all that a command has written, also what a result left out.",
              .annotations = reads_only})
      .arg("output_ref", &ReadOutputArgs::output_ref, "command:<id>:stdout or :stderr", {.required = true})
      .arg("stream", &ReadOutputArgs::stream, "", {.choices = {"stdout", "stderr"}})
      .arg("offset", &ReadOutputArgs::offset, "In bytes")
      .arg("limit", &ReadOutputArgs::limit, "", {.min = 1, .max = mib})
      .arg("grep", &ReadOutputArgs::grep, "Regex: only matching lines, each with its offset")
      .handle(read_output);
}

}  // namespace cordon::tools
