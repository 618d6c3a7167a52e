#include "tools/coding/catalog.h"

#include "tools/coding/forgiving.h"

namespace cordon::tools {
namespace {

constexpr std::string_view coding_usage =
    "Cordon gives you one workspace, and paths are relative to it. Explore with list_files, search_text and "
    "read_file, edit with apply_patch, and check your work with exec_command and git_diff.\n"
    "Commands run in bash inside a sandbox: they can write the workspace, /tmp and a private home folder, "
    "and they share one loopback network, so one command can call a server that another started. A command "
    "that is still running returns a command_id: poll it or type into it with write_stdin, and end it with "
    "kill_command.\n"
    "When a result has a next_action, it is the call that continues. Only the user can grant a "
    "permission, so after PERMISSION_REQUIRED show them its approve command.";

std::vector<Tool> all_coding_tools() {
  std::vector<Tool> tools = join_groups(
      {file_tools, image_tools, patch_tools, command_tools, permission_tools, git_tools, info_tools});
  for (Tool& tool : tools) tool = forgiving(std::move(tool));
  return tools;
}

}  // namespace

const Toolset& coding_toolset() {
  static const Toolset coding{.name = "coding", .usage = coding_usage, .tools = all_coding_tools()};
  return coding;
}

}  // namespace cordon::tools
