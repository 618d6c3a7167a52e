cordon_library(
  PUBLIC cordon_base cordon_history_store cordon_policy cordon_workspace_root cordon_workspace_tree
  PRIVATE cordon_sandbox)
