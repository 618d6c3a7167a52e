#pragma once

#include <span>
#include <string>

namespace cordon::bench {

struct Verdict {
  std::string what;
  double figure = 0;
  double limit = 0;

  bool holds() const { return figure <= limit; }
};

/// An SVG with one bar for each figure, as a share of its limit.
std::string draw_chart(std::span<const Verdict> verdicts);

}  // namespace cordon::bench
