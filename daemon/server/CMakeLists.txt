add_subdirectory(tokens)
add_subdirectory(oauth)
cordon_library(
  PUBLIC cordon_activity cordon_audit cordon_base cordon_commands_cell cordon_commands_running cordon_control
         cordon_protocol cordon_sandbox cordon_settings
         cordon_tools_coding cordon_tools_declare cordon_workspace_root
  PRIVATE cordon_commands_layers_guards cordon_commands_layers_hard_links cordon_commands_layers_limits cordon_commands_layers_network
          cordon_commands_layers_git cordon_commands_layers_recording cordon_delegate cordon_git cordon_history
          cordon_ops_claims cordon_ops_skills cordon_patch_shell cordon_permissions cordon_policy cordon_server_oauth cordon_server_tokens
          cordon_tools_ops cordon_workspace_files cordon_workspace_tree cordon_workspace_trigrams Boost::json)
