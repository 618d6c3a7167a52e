cordon_library(
  PUBLIC cordon_activity cordon_base cordon_commands_cell cordon_permissions cordon_policy cordon_sandbox
         cordon_sandbox_proxy cordon_settings cordon_workspace_root
  PRIVATE cordon_protocol)
