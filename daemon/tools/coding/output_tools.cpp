// read_output: pages of all that a command has written.

#include "base/io.h"
#include "base/text.h"
#include "commands/running/commands.h"
#include "tools/coding/catalog.h"
#include "tools/coding/command_result.h"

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

struct OutputPage : ToolResult {
  StreamRef source;
  commands::Page page;
  /// It holds the lines that match `grep`.
  bool is_searched = false;
  /// The command may write more.
  bool is_open = false;

  std::string ref() const { return output_ref(source.command_id, source.stream); }

  static void declare(Fields<OutputPage>& fields) {
    using R = const OutputPage&;
    fields.add("output_ref", &OutputPage::ref)
        .add("stream", [](R read) { return stream_name(read.source.stream); })
        .add("content", [](R read) { return std::string_view(read.page.content); })
        .add("offset", [](R read) { return read.page.offset; })
        .add("next_offset",
             [](R read) { return read.page.truncated || read.is_open ? &read.page.next_offset : nullptr; })
        .add("total_stream_bytes", [](R read) { return read.page.extent.size; })
        .add("head_retained_bytes", [](R read) { return read.page.extent.head_end; })
        .add("evicted_gap_bytes", [](R read) { return read.page.extent.gap(); })
        .add("omitted_bytes", [](R read) { return read.page.omitted_bytes; })
        .add("truncated", [](R read) { return read.page.truncated; });
  }

  TextBlocks to_text() const {
    std::string note =
        fmt::format("{}: {} {} to {} of {}{}.", ref(), is_searched ? "searched bytes" : "bytes", page.offset,
                    page.next_offset, page.extent.size, is_open ? " so far" : "");
    if (is_searched)
      note += page.content.empty() ? " No line matches." : " Each line starts with its offset.";
    if (page.extent.gap() > 0)
      note +=
          fmt::format(" Bytes {} to {} are no longer kept.", page.extent.head_end, page.extent.tail_start);
    return text_blocks(page.content, std::move(note));
  }
};

Outcome<OutputPage> read_output(const ReadOutputArgs& args, const Call& call) {
  const StreamRef wanted = TRY(parse_stream_ref(args));
  std::optional<commands::Pattern> pattern;
  if (!args.grep.empty()) pattern = TRY(commands::Pattern::compile(args.grep, "grep"));
  const commands::KeptOutput kept =
      TRY(call.engines.commands.output(call.caller, wanted.command_id, wanted.stream));
  OutputPage result{.source = wanted, .is_searched = pattern.has_value(), .is_open = kept.open};
  commands::Page& page = result.page;
  page = TRY(pattern ? grep_page(*kept.spool, args.offset, args.limit, *pattern, call.cancelled)
                     : read_page(*kept.spool, args.offset, args.limit, kept.open));
  result.warnings =
      commands::warnings_about(*kept.spool, stream_name(wanted.stream), page.content, page.extent.gap() > 0);
  if (page.truncated) result.next_action = call.again().with("offset", page.next_offset);
  return result;
}

}  // namespace

std::vector<Tool> output_tools() {
  return {Declaration<ReadOutputArgs>(
              {.name = "read_output",
               .title = "Read output",
               .description =
                   "Page through, or grep, all that a command has written, also what a result left out.",
               .annotations = reads_only})
              .arg("output_ref", &ReadOutputArgs::output_ref, "command:<id>:stdout or :stderr",
                   {.required = true})
              .arg("stream", &ReadOutputArgs::stream, "", {.choices = {"stdout", "stderr"}})
              .arg("offset", &ReadOutputArgs::offset, "In bytes")
              .arg("limit", &ReadOutputArgs::limit, "", {.min = 1, .max = mib})
              .arg("grep", &ReadOutputArgs::grep, "Regex: only matching lines, each with its offset")
              .handle(read_output)};
}

}  // namespace cordon::tools
