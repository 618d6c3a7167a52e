cordon_library(
  PUBLIC cordon_base cordon_base_state cordon_commands_layers_network cordon_policy cordon_protocol
         cordon_settings cordon_workspace_root Boost::json
  PRIVATE cordon_permissions)
