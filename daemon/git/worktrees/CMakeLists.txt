cordon_library(
  PUBLIC cordon_base cordon_base_state cordon_git cordon_history cordon_workspace_root
  PRIVATE cordon_sandbox)
