cordon_library(
  PUBLIC cordon_base cordon_base_state cordon_workspace_root
  PRIVATE cordon_commands_cell cordon_permissions cordon_sandbox)
