// What `cordon patch` and `cordon undo` share.
#pragma once

#include <unistd.h>

#include <CLI/CLI.hpp>

#include "base/io.h"
#include "cli/json_output.h"
#include "tools/coding/patch_tools.h"

namespace cordon::cli {

/// Gives the exit status.
inline Result<int> print_applied(const patch::Applied& applied, bool json) {
  TRY(json ? print_outcome_json(tools::patch_outcome(applied))
           : write_all(applied ? STDOUT_FILENO : STDERR_FILENO, patch::render(applied) + "\n"));
  return applied ? 0 : 1;
}

inline void add_claim_option(CLI::App& app, std::string& claim_id) {
  app.add_option("--claim,--claim-id", claim_id, "The claim that holds the files")
      ->type_name("ID")
      ->envname("CORDON_CLAIM_ID");
}

}  // namespace cordon::cli
