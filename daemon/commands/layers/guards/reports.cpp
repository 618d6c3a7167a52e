#include "commands/layers/guards/reports.h"

#include <algorithm>

#include "base/path.h"
#include "base/text.h"

namespace cordon::guards {
namespace {

constexpr size_t max_unreported_diagnostics = 12;

std::string name_a_few(const std::vector<std::string>& paths, const std::string& top) {
  constexpr size_t few = 5;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(paths.size(), few); ++i)
    names.push_back(excerpt(relative_to(paths[i], top)));
  if (paths.size() > few) names.push_back(fmt::format("{} more", paths.size() - few));
  return join(names, ", ");
}

}  // namespace

commands::Diagnostic sealed_diagnostic(const std::vector<std::string>& paths, const std::string& workspace) {
  return {.code = "FOLDER_HIDDEN",
          .severity = "warning",
          .evidence = "Cordon cannot look for secrets in these, so commands cannot use them: " +
                      name_a_few(paths, workspace),
          .suggested_fix = "Ask the user to make them readable (chmod u+rx) or to remove them."};
}

commands::Diagnostic crowded_diagnostic(const std::vector<std::string>& paths, const std::string& workspace) {
  return {.code = "FOLDER_GUARDED_WHOLE",
          .severity = "warning",
          .evidence =
              "These folders hold too many secret files, protected files or repositories to guard "
              "one by one, so they are hidden or read-only as a whole: " +
              name_a_few(paths, workspace),
          .suggested_fix =
              "Remove what does not belong there, with a command that asks for secret_files or "
              "protected_path, or ask the user to, or to start Cordon with --allow-secret."};
}

void add_diagnostics(commands::Diagnostics& list, const commands::Diagnostics& more) {
  for (const commands::Diagnostic& diagnostic : more) {
    if (list.size() > max_unreported_diagnostics ||
        std::ranges::count(list, diagnostic.evidence, &commands::Diagnostic::evidence) > 0)
      continue;
    list.push_back(diagnostic);
    if (list.size() <= max_unreported_diagnostics) continue;
    list.back().evidence = "more files than are listed here";
    list.back().suggested_fix = "`cordon permissions list` shows the user all that is held.";
  }
}

}  // namespace cordon::guards
