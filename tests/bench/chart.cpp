#include "chart.h"

#include <algorithm>

#include <fmt/core.h>

namespace cordon::bench {

std::string draw_chart(std::span<const Verdict> verdicts) {
  constexpr size_t row = 22;
  constexpr size_t top = 34;
  constexpr double left = 400;
  constexpr double limit_width = 200;
  constexpr double longest_share = 1.7;
  const size_t height = top + verdicts.size() * row + 10;
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="860" height="{0}" font-family="sans-serif" font-size="12">)"
      "\n"
      R"(<rect width="860" height="{0}" fill="#fff"/>)"
      "\n"
      R"(<path d="M{1} 26V{0}" stroke="#999" stroke-dasharray="3"/>)"
      "\n"
      R"(<text x="{1}" y="18" text-anchor="middle">target (shorter is better)</text>)"
      "\n",
      height, left + limit_width);
  size_t y = top;
  for (const Verdict& verdict : verdicts) {
    const double width = std::clamp(verdict.figure / verdict.limit, 0.005, longest_share) * limit_width;
    svg +=
        fmt::format(R"(<text x="{0}" y="{1}" text-anchor="end">{2}</text>)"
                    R"(<rect x="{3}" y="{4}" width="{5:.0f}" height="15" fill="{6}"/>)"
                    R"(<text x="{7:.0f}" y="{1}">{8:.3g} of {9:.3g}</text>)"
                    "\n",
                    left - 8, y + 12, verdict.what, left, y, width, verdict.holds() ? "#2a7f62" : "#c8553d",
                    left + std::max(width, limit_width) + 6, verdict.figure, verdict.limit);
    y += row;
  }
  return svg + "</svg>\n";
}

}  // namespace cordon::bench
