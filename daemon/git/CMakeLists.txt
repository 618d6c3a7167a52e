cordon_library(
  PUBLIC cordon_base cordon_workspace_root
  PRIVATE cordon_commands_cell cordon_permissions cordon_workspace_git_data)
add_subdirectory(worktrees)
