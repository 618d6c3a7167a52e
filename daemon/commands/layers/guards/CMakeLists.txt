cordon_library(
  PUBLIC cordon_commands cordon_commands_cell cordon_commands_layers_quarantine cordon_sandbox cordon_settings
         cordon_workspace_root cordon_workspace_tree
  PRIVATE cordon_base)
