#include "cli/run_command.h"
namespace cordon::cli {
Result<int> run_in_sandbox(const server::Setup& /*setup*/, const RunCommand& /*command*/) {
  return fail(Code::internal_error, "not built yet");
}
}  // namespace cordon::cli
