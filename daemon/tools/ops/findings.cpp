#include "tools/ops/findings.h"

#include <utility>

#include "base/text.h"

namespace cordon::ops {

workspace::ReadCheck read_check_of(const tree::Classes& classes) {
  return [&classes](const std::string& path, int file) { return classes.check_read(path, file); };
}

Result<verify::Place> place_to_read(const InCheckout& args, const tools::Call& call,
                                    const tree::Classes& classes) {
  const workspace::Path folder = TRY(find_checkout_folder(call.engines.workspace, args));
  return verify::Place{call.engines.workspace, folder.str(), read_check_of(classes), call.cancelled};
}

std::string counted_noun(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

boost::json::value line_or_null(size_t line) {
  return line == 0 ? boost::json::value() : boost::json::value(line);
}

std::string place_in_text(std::string_view path, size_t line) {
  return line == 0 ? visible(path) : fmt::format("{}:{}", visible(path), line);
}

boost::json::object to_json(const formats::Finding& finding) {
  return {{"path", finding.path},
          {"line", line_or_null(finding.line)},
          {"code", finding.code},
          {"message", finding.message}};
}

std::string to_text(const formats::Finding& finding) {
  return fmt::format("{}: {}: {}", place_in_text(finding.path, finding.line), finding.code, finding.message);
}

tools::Success present_findings(verify::Report report, const FindingsArgs& args, std::string tool,
                                const tools::Call& call) {
  const bool valid = report.total_findings == 0;
  std::string text = fmt::format("{}: checked {}, with {}.", valid ? "Valid" : "Not valid",
                                 counted_noun(report.checked_files, "file"),
                                 valid ? "no findings" : counted_noun(report.total_findings, "finding"));
  boost::json::array findings;
  for (const formats::Finding& finding : report.findings) {
    findings.push_back(to_json(finding));
    text += "\n" + to_text(finding);
  }
  const int64_t next = args.skip + std::ssize(report.findings);
  const bool truncated = std::cmp_less(next, report.total_findings);
  tools::Success success{.fields = {{"valid", valid},
                                    {"checked_files", report.checked_files},
                                    {"total_findings", report.total_findings},
                                    {"truncated", truncated}},
                         .text = {std::move(text)},
                         .warnings = std::move(report.warnings)};
  success.fields["findings"] = std::move(findings);
  if (!truncated) return success;
  success.text.emplace_back("[Truncated: there is more.]");
  if (next > max_skipped_findings) {
    success.warnings.emplace_back("To see the rest, check fewer files at a time.");
    return success;
  }
  success.next_action = tools::NextAction{std::move(tool), call.arguments};
  success.next_action->arguments["skip"] = next;
  return success;
}

}  // namespace cordon::ops
