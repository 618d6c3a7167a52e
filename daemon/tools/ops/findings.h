#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "ops/verify/check.h"
#include "tools/ops/checkout.h"
#include "workspace/tree/path_classes.h"

// What the tools that read files and report on them have in common.
namespace cordon::ops {

inline constexpr int64_t max_skipped_findings = 100'000;

struct FindingsArgs : InCheckout {
  int64_t max_findings = 200;
  int64_t skip = 0;

  verify::Request request(const tools::StringList& patterns) const {
    return {patterns, static_cast<size_t>(skip), static_cast<size_t>(max_findings)};
  }
};

/// Adds FindingsArgs' arguments to a declaration.
template <class Args>
tools::Declaration<Args>& with_pages_of_findings(tools::Declaration<Args>& tool) {
  return in_checkout(
      tool.arg("max_findings", &FindingsArgs::max_findings, "", {.min = 1, .max = 5'000})
          .arg("skip", &FindingsArgs::skip, "From next_action", {.max = max_skipped_findings}));
}

/// `classes` must outlive each of these.
workspace::ReadCheck read_check_of(const tree::Classes& classes);
Result<verify::Place> place_to_read(const InCheckout& args, const tools::Call& call,
                                    const tree::Classes& classes);

/// "1 file", "2 files".
std::string counted_noun(size_t count, std::string_view noun);
/// A line's number, or null for 0.
boost::json::value line_or_null(size_t line);
/// "PATH:LINE", or "PATH" for line 0.
std::string place_in_text(std::string_view path, size_t line);

boost::json::object to_json(const formats::Finding& finding);
std::string to_text(const formats::Finding& finding);

/// `tool` is called again for the next page.
tools::Success present_findings(verify::Report report, const FindingsArgs& args, std::string tool,
                                const tools::Call& call);

}  // namespace cordon::ops
