#pragma once

#include <string>

#include "base/error.h"
#include "server/setup.h"

namespace cordon::cli {

struct ExplainCommand {
  /// A shell command line.
  std::string line;
  std::string workdir = ".";
  bool json = false;
};

/// `cordon explain`. Reports on stdout. It runs nothing and uses up no grant.
Result<> run_explain(const server::Setup& setup, const ExplainCommand& command);

}  // namespace cordon::cli
