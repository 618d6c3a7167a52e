#include "tools/coding/read_file_tool.h"

#include <algorithm>

#include "base/text.h"
#include "tools/coding/file_formats.h"
#include "tools/coding/secret_check.h"

namespace cordon::tools {
namespace {

struct ReadFileArgs {
  std::string path;
  int64_t start_line = 1;
  std::optional<int64_t> end_line;
  int64_t max_lines = 2000;
  int64_t max_bytes = 128 * kib;
  std::string encoding;
  bool line_numbers = false;
  std::optional<int64_t> line_offset;
};

Result<files::ReadRequest> read_request(const ReadFileArgs& args, const workspace::Workspace& workspace) {
  workspace::Path path = TRY(workspace.parse_path(args.path));
  files::ReadRequest request{.path = std::move(path)};
  request.start.line = args.start_line;
  request.start.offset = args.line_offset.value_or(0);
  request.max_lines = args.max_lines;
  request.max_bytes = args.max_bytes;
  if (args.end_line) request.end_line = *args.end_line;
  if (request.end_line < request.start.line) {
    return fail(Code::invalid_argument, "`end_line` ({}) is before `start_line` ({}).", request.end_line,
                args.start_line);
  }
  if (args.encoding.empty() || args.encoding == "auto") return request;
  request.encoding = find_encoding(args.encoding);
  if (request.encoding) return request;
  return fail(
      Code::unsupported_encoding,
      "The encoding {} is not supported. Leave it out to have it detected, name utf-8, utf-16le, utf-16be or "
      "windows-1252, or read the file with the iconv command.",
      excerpt(args.encoding));
}

Outcome run_read_file(const ReadFileArgs& args, const Call& call) {
  files::ReadRequest request = TRY(read_request(args, call.engines.workspace));
  tree::Classes classes = TRY(call.engines.classes.for_reading());
  SecretCheck secrets(call, "read_file", std::move(classes));
  request.read_check = secrets.for_named_file();
  const files::Excerpt read =
      TRY(secrets.explain(files::read_excerpt(call.engines.workspace, request, call.cancelled)));
  Success result = format_excerpt(request, read, args.line_numbers);
  if (request.start.line > std::max<uint64_t>(read.total_lines, 1)) {
    result.warnings.push_back(
        fmt::format("start_line is past the end. The file has {} lines.", read.total_lines));
  }
  if (!read.cut_by) return result;
  result.next_action = NextAction{"read_file", call.arguments};
  result.next_action->arguments["start_line"] = read.next.line;
  result.next_action->arguments.erase("line_offset");
  if (read.next.offset > 0) {
    result.next_action->arguments["line_offset"] = read.next.offset;
    result.warnings.push_back(
        fmt::format("Line {} is longer than max_bytes. The next action goes on within it.", read.next.line));
  }
  return result;
}

}  // namespace

Tool read_file_tool() {
  using Args = ReadFileArgs;
  return Declaration<Args>(
             {.name = "read_file",
              .title = "Read a file",
              .description = "Read a text file verbatim, or a range of its lines, with its sha256. Paths are "
                             "relative to the workspace. If truncated, run next_action.",
              .annotations = reads_only})
      .arg("path", &Args::path, "", {.required = true})
      .arg("start_line", &Args::start_line, "", {.min = 1})
      .arg("end_line", &Args::end_line, "Inclusive", {.min = 1})
      .arg("max_lines", &Args::max_lines, "", {.min = 1})
      .arg("max_bytes", &Args::max_bytes, "", {.min = 1, .max = mib})
      .arg("encoding", &Args::encoding, "Detected if omitted")
      .arg("line_numbers", &Args::line_numbers)
      .arg("line_offset", &Args::line_offset, "Bytes of start_line to skip")
      .handle(run_read_file);
}

}  // namespace cordon::tools
