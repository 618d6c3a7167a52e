cordon_library(
  PUBLIC cordon_commands cordon_sandbox cordon_settings cordon_workspace_root cordon_workspace_tree
  PRIVATE cordon_base)
