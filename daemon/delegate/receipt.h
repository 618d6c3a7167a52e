#pragma once

#include <span>

#include "delegate/ledger.h"
#include "delegate/model/redactor.h"
#include "tools/declare/outcome.h"

// Tasks as the tools and the command line report them.
namespace cordon::delegate {

/// Neither the fields nor the text pass 2 KB, whatever the task did. Lists give way first, and have their
/// counts.
tools::Success receipt_of(const Standing& standing, const std::vector<std::string>& warnings = {});
tools::Success receipt_of(const Ledger::Cancelled& cancelled);

tools::Success list_of(std::span<const Task> tasks);

boost::json::array changed_file_fields(std::span<const ChangedFile> files);

struct TaskDiff {
  std::string text;
  /// Each way in which it may mislead.
  std::vector<std::string> warnings;
};
Result<TaskDiff> diff_of(Ledger& ledger, const Standing& standing, const model::Redactor& redactor);

}  // namespace cordon::delegate
