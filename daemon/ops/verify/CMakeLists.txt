cordon_library(
  PUBLIC cordon_base cordon_ops_formats cordon_workspace_files cordon_workspace_root
  PRIVATE cordon_base_state)
