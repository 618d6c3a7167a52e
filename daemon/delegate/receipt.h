#pragma once

#include <optional>
#include <string>
#include <vector>

#include "delegate/model/redactor.h"
#include "delegate/registry.h"
#include "tools/declare/outcome.h"

// Tasks as the tools and the command line report them.
namespace cordon::delegate {

/// What a task has done so far. The summary, the notes and the lists may be cut.
struct Receipt : tools::ToolResult {
  std::string id;
  Ending state;
  std::string summary;
  int64_t steps = 0;
  int64_t prompt_tokens = 0;
  int64_t completion_tokens = 0;
  bool tokens_are_estimated = false;
  std::string verification;
  std::optional<int64_t> verify_exit_code;
  /// Empty unless it has one.
  std::string worktree;
  size_t changed_file_count = 0;
  std::vector<ChangedFile> changed_files;
  size_t other_change_count = 0;
  std::vector<std::string> other_changes;

  int64_t tokens() const { return prompt_tokens + completion_tokens; }

  static void declare(tools::Fields<Receipt>& fields);
  tools::TextBlocks to_text() const;
};

/// Neither the fields nor the text pass 2 KB, whatever the task did. The lists are cut first, and keep their
/// counts.
Receipt receipt_of(const TaskReport& report, const std::vector<std::string>& warnings = {});
Receipt receipt_of(const Registry::Cancelled& cancelled);

struct TaskList : tools::ToolResult {
  std::vector<Task> tasks;

  static void declare(tools::Fields<TaskList>& fields);
  tools::TextBlocks to_text() const;
};

void changed_file_fields(tools::Fields<ChangedFile>& fields);

struct TaskDiff {
  std::string text;
  /// Each way in which it may mislead.
  std::vector<std::string> warnings;
};
Result<TaskDiff> diff_of(Registry& registry, const TaskReport& report, const model::Redactor& redactor);

}  // namespace cordon::delegate
