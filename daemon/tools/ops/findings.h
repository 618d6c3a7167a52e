#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ops/verify/check.h"
#include "tools/declare/bound.h"
#include "tools/ops/checkout.h"
#include "workspace/tree/path_classes.h"

// What the tools that read files and report on them have in common.
namespace cordon::tools {

inline constexpr int64_t max_skipped_findings = 100'000;

struct FindingsArgs : InCheckout {
  int64_t max_findings = 200;
  int64_t skip = 0;

  verify::Request request(const StringList& patterns) const {
    return {patterns, static_cast<size_t>(skip), static_cast<size_t>(max_findings)};
  }
};

/// Adds FindingsArgs' arguments to a declaration.
template <class Args>
Declaration<Args>& with_pages_of_findings(Declaration<Args>& tool) {
  return in_checkout(
      tool.arg("max_findings", &FindingsArgs::max_findings, "", {.min = 1, .max = 5'000, .is_limit = true})
          .arg("skip", &FindingsArgs::skip, "From next_action", {.max = max_skipped_findings}));
}

/// `classes` must outlive each of these.
workspace::ReadCheck read_check_of(const tree::Classes& classes);
Result<verify::Place> place_to_read(const InCheckout& args, const Call& call, const tree::Classes& classes);

/// "1 file", "2 files".
std::string counted_noun(size_t count, std::string_view noun);
/// "PATH:LINE", or "PATH" for line 0.
std::string place_in_text(std::string_view path, size_t line);

void finding_fields(Fields<formats::Finding>& fields);
std::string finding_text(const formats::Finding& finding);

/// One page of what a check found.
struct Findings : ToolResult {
  Findings(verify::Report report, const FindingsArgs& args, const Call& call);

  std::vector<formats::Finding> page;
  size_t checked_files;
  size_t total;
  bool truncated;
  int64_t skip;

  bool shrink(double share, NextAction again);

  bool is_valid() const { return total == 0; }

  static void declare(Fields<Findings>& fields);
  TextBlocks to_text() const;

 private:
  void point_to_next_page(NextAction again);
};

}  // namespace cordon::tools
