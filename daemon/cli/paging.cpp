#include "cli/paging.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/io.h"
#include "base/text.h"
#include "history/commit/report.h"

namespace cordon::cli {
namespace {

std::string_view variable_text(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool has_capable_terminal() {
  return ::isatty(STDOUT_FILENO) != 0 && !variable_text("TERM").empty() && variable_text("TERM") != "dumb";
}

}  // namespace

Painter::Painter(std::string_view setting)
    : has_color_(setting == "auto" ? has_capable_terminal() && variable_text("NO_COLOR").empty()
                                   : setting == "always") {}

std::string Painter::line(std::string_view text, std::string_view style) const {
  const std::string shown = history::printable_line(text);
  return has_color_ && !style.empty() ? fmt::format("\x1b[{}m{}\x1b[m\n", style, shown) : shown + "\n";
}

std::string Painter::diff(std::string_view text) const {
  std::string painted;
  bool in_header = false;
  for (const std::string_view each : split(text, '\n')) {
    if (each.empty()) continue;
    in_header = each.starts_with("diff ") || (in_header && !each.starts_with('@'));
    const char* style = in_header                          ? "1"
                        : each[0] == '@' || each[0] == '#' ? "36"
                        : each[0] == '+'                   ? "32"
                        : each[0] == '-'                   ? "31"
                                                           : "";
    painted += line(each, style);
  }
  return painted;
}

Result<> print_paged(std::string_view text) {
  if (!has_capable_terminal() || text.empty()) return write_all(STDOUT_FILENO, text);
  // As git does: the pager keeps colours, and ends at once if the text fits the screen.
  ::setenv("LESS", "FRX", 0);
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  constexpr const char* pager_line =
      R"(if [ -n "${PAGER-}" ]; then eval "$PAGER"; elif command -v less >/dev/null; then less; else cat; fi)";
  FILE* pager =
      ::popen(pager_line, "w");  // NOLINT(bugprone-command-processor): $PAGER is a line for the shell
  if (pager == nullptr) return write_all(STDOUT_FILENO, text);
  // The person may leave the pager early, and Ctrl-C is the pager's to handle.
  std::ignore = std::signal(SIGINT, SIG_IGN);
  std::ignore = write_all(::fileno(pager), text);
  ::pclose(pager);
  return {};
}

}  // namespace cordon::cli
