#include "cli/doctor.h"

#include "base/io.h"
#include "base/text.h"
#include "cli/json_output.h"
#include "server/runtime.h"
#include "tools/coding/info_tools.h"

namespace cordon::cli {
namespace {

std::string verdict_on(const std::string& tier) {
  if (tier == "unavailable") return "The sandbox does not work here, so commands are refused.";
  if (tier == "off") return "The sandbox is off, so commands run unconfined.";
  return fmt::format("Commands run confined, in the {} tier.", tier);
}

}  // namespace

Result<int> run_doctor(const server::Setup& setup, bool json) {
  const auto runtime = TRY(server::Runtime::create(setup, {.confined = true}));
  const tools::Success report = tools::environment_report(runtime->engines());
  const std::string tier(report.fields.at("tier").as_string());
  std::string text = verdict_on(tier) + "\n" + join(report.text, "\n") + "\n";
  if (!report.warnings.empty()) text += "problems:\n";
  for (const std::string& problem : report.warnings) text += fmt::format("  - {}\n", visible(problem));
  TRY(json ? print_outcome_json(report) : write_all(STDOUT_FILENO, text));
  return tier == "unavailable" ? 1 : 0;
}

}  // namespace cordon::cli
