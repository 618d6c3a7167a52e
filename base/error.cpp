#include "base/error.h"

#include <array>
#include <system_error>

#include "base/shortage.h"

namespace cordon {
namespace {

constexpr auto codes = std::to_array<CodeInfo>({
    {Code::absolute_path_denied, "ABSOLUTE_PATH_DENIED", "security", false},
    {Code::binary_file, "BINARY_FILE", "validation", false},
    {Code::command_closed, "COMMAND_CLOSED", "runtime", false},
    {Code::command_limit_reached, "COMMAND_LIMIT_REACHED", "runtime", true},
    {Code::command_not_found, "COMMAND_NOT_FOUND", "not_found", false},
    {Code::git_error, "GIT_ERROR", "runtime", false},
    {Code::internal_error, "INTERNAL_ERROR", "internal", false},
    {Code::invalid_argument, "INVALID_ARGUMENT", "validation", false},
    {Code::is_directory, "IS_DIRECTORY", "validation", false},
    {Code::model_not_configured, "MODEL_NOT_CONFIGURED", "runtime", false},
    {Code::no_space, "NO_SPACE", "runtime", true},
    {Code::not_a_directory, "NOT_A_DIRECTORY", "validation", false},
    {Code::not_a_file, "NOT_A_FILE", "validation", false},
    {Code::not_found, "NOT_FOUND", "not_found", false},
    {Code::output_too_large, "OUTPUT_TOO_LARGE", "validation", false},
    {Code::patch_conflict, "PATCH_CONFLICT", "conflict", true},
    {Code::patch_context_ambiguous, "PATCH_CONTEXT_AMBIGUOUS", "validation", false},
    {Code::patch_context_not_found, "PATCH_CONTEXT_NOT_FOUND", "validation", false},
    {Code::patch_failed, "PATCH_FAILED", "validation", false},
    {Code::patch_hunks_overlap, "PATCH_HUNKS_OVERLAP", "validation", false},
    {Code::patch_rollback_failed, "PATCH_ROLLBACK_FAILED", "internal", false},
    {Code::path_claimed, "PATH_CLAIMED", "conflict", true},
    {Code::path_outside_workspace, "PATH_OUTSIDE_WORKSPACE", "security", false},
    {Code::permission_denied, "PERMISSION_DENIED", "permission", false},
    {Code::permission_pending, "PERMISSION_PENDING", "permission", true},
    {Code::permission_required, "PERMISSION_REQUIRED", "permission", false},
    {Code::runtime_dir_unwritable, "RUNTIME_DIR_UNWRITABLE", "runtime", false},
    {Code::sandbox_unavailable, "SANDBOX_UNAVAILABLE", "security", false},
    {Code::symlink_escape, "SYMLINK_ESCAPE", "security", false},
    {Code::task_limit_reached, "TASK_LIMIT_REACHED", "runtime", true},
    {Code::task_running, "TASK_RUNNING", "conflict", true},
    {Code::unsupported_encoding, "UNSUPPORTED_ENCODING", "validation", false},
    {Code::workspace_busy, "WORKSPACE_BUSY", "conflict", true},
});

constexpr bool codes_follow_the_enum() {
  for (size_t i = 0; i < codes.size(); ++i) {
    if (codes[i].code != static_cast<Code>(i)) return false;
  }
  return codes.back().code == Code::workspace_busy;
}
static_assert(codes_follow_the_enum());

Code code_for_errno(int number) {
  switch (number) {
    case ENOENT:
      return Code::not_found;
    case ENOTDIR:
      return Code::not_a_directory;
    case EISDIR:
      return Code::is_directory;
    case EACCES:
    case EPERM:
    case EROFS:
      return Code::permission_denied;
    case ENOSPC:
    case EDQUOT:
      return Code::no_space;
    case ENAMETOOLONG:
      return Code::invalid_argument;
    default:
      return Code::internal_error;
  }
}

}  // namespace

const CodeInfo& describe(Code code) {
  return codes.at(static_cast<size_t>(code));
}

Error system_error(int number, std::string_view action) {
  note_shortage(number);
  const std::string_view remedy =
      number == EMFILE ? " (end a command and try again, or start Cordon with a higher `ulimit -n`)" : "";
  return {code_for_errno(number),
          fmt::format("{}: {}{}", action, std::generic_category().message(number), remedy), number};
}

}  // namespace cordon
