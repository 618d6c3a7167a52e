cordon_library(
  PUBLIC cordon_base cordon_setup_edit cordon_workspace_root Boost::json
  PRIVATE cordon_commands_cell cordon_policy cordon_settings)
