cordon_library(
  PUBLIC cordon_base cordon_commands_cell cordon_workspace_root
  PRIVATE cordon_workspace_git_data)
add_subdirectory(worktrees)
