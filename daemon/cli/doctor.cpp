#include "cli/doctor.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "server/runtime.h"
#include "tools/coding/info_tools.h"

namespace cordon::cli {
namespace {

std::string verdict_on(const std::optional<sandbox::Tier>& tier) {
  if (!tier) return "The sandbox does not work here, so commands are refused.";
  if (tier == sandbox::Tier::off) return "The sandbox is off, so commands run unconfined.";
  return fmt::format("Commands run confined, in the {} tier.", name_of(*tier));
}

}  // namespace

Result<int> run_doctor(const server::Setup& setup, bool json) {
  const auto runtime = TRY(server::Runtime::create(setup, {.confined = true}));
  const tools::EnvironmentReport report = tools::environment_report(runtime->engines());
  std::string text = verdict_on(report.tier) + "\n" + join(report.to_text(), "\n") + "\n";
  if (!report.warnings.empty()) text += "problems:\n";
  for (const std::string& problem : report.warnings) text += fmt::format("  - {}\n", visible(problem));
  TRY(json ? print_outcome_json(report) : write_all(STDOUT_FILENO, text));
  return report.tier ? 0 : 1;
}

}  // namespace cordon::cli
