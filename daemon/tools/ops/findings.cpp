#include "tools/ops/findings.h"

#include <utility>

#include "base/text.h"

namespace cordon::tools {

workspace::ReadCheck read_check_of(const tree::Classes& classes) {
  return [&classes](const std::string& path, int file) { return classes.check_read(path, file); };
}

Result<verify::Place> place_to_read(const InCheckout& args, const Call& call, const tree::Classes& classes) {
  const workspace::Path folder = TRY(find_checkout_folder(call.engines.workspace, args));
  return verify::Place{call.engines.workspace, folder.str(), read_check_of(classes), call.cancelled};
}

std::string counted_noun(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string place_in_text(std::string_view path, size_t line) {
  return line == 0 ? visible(path) : fmt::format("{}:{}", visible(path), line);
}

void finding_fields(Fields<formats::Finding>& fields) {
  using formats::Finding;
  fields.add("path", &Finding::path)
      .add_or_null("line", &Finding::line)
      .add("code", &Finding::code)
      .add("message", &Finding::message);
}

std::string finding_text(const formats::Finding& finding) {
  return fmt::format("{}: {}: {}", place_in_text(finding.path, finding.line), finding.code, finding.message);
}

Findings::Findings(verify::Report report, const FindingsArgs& args, const Call& call)
    : page(std::move(report.findings)),
      checked_files(report.checked_files),
      total(report.total_findings),
      truncated(std::cmp_less(args.skip + std::ssize(page), total)),
      skip(args.skip) {
  warnings = std::move(report.warnings);
  if (truncated) point_to_next_page(call.again());
}

void Findings::point_to_next_page(NextAction again) {
  constexpr std::string_view advice = "To see the rest, check fewer files at a time.";
  std::erase(warnings, advice);
  next_action.reset();
  if (const int64_t next = skip + std::ssize(page); next > max_skipped_findings) {
    warnings.emplace_back(advice);
  } else {
    next_action = std::move(again).with("skip", next);
  }
}

bool Findings::shrink(double share, NextAction again) {
  if (!keep_share(page, share)) return false;
  truncated = true;
  point_to_next_page(std::move(again));
  return true;
}

void Findings::declare(Fields<Findings>& fields) {
  fields.add("valid", &Findings::is_valid)
      .add("checked_files", &Findings::checked_files)
      .add("total_findings", &Findings::total)
      .add("truncated", &Findings::truncated)
      .add("findings", &Findings::page, finding_fields);
}

TextBlocks Findings::to_text() const {
  std::string text = fmt::format("{}: checked {}, with {}.", is_valid() ? "Valid" : "Not valid",
                                 counted_noun(checked_files, "file"),
                                 is_valid() ? "no findings" : counted_noun(total, "finding"));
  for (const formats::Finding& finding : page) text += "\n" + finding_text(finding);
  return text_blocks(std::move(text), truncated ? "[Truncated: there is more.]" : "");
}

}  // namespace cordon::tools
