cordon_library(
  PUBLIC cordon_base cordon_base_state cordon_policy cordon_workspace_root
  PRIVATE cordon_workspace_files cordon_workspace_tree)
