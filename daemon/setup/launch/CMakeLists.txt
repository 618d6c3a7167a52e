cordon_library(
  PUBLIC cordon_base cordon_commands cordon_sandbox_proxy cordon_settings cordon_setup_clients cordon_setup_edit
         cordon_workspace_root Boost::json
  PRIVATE cordon_activity cordon_commands_cell cordon_history_commit cordon_policy cordon_sandbox)
