cordon_library(
  PUBLIC cordon_base cordon_commands cordon_commands_cell cordon_workspace_git_data cordon_workspace_root
         cordon_workspace_tree
  PRIVATE cordon_policy cordon_sandbox)
