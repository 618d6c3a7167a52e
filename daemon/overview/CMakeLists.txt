cordon_library(
  PUBLIC cordon_activity cordon_base cordon_commands_layers_quarantine cordon_control cordon_history
         cordon_permissions cordon_workspace_root)
