add_subdirectory(manual)
add_subdirectory(watch)
cordon_library(
  PUBLIC cordon_base cordon_commands_cell cordon_git_worktrees cordon_sandbox cordon_server
         cordon_server_oauth cordon_settings cordon_setup_clients cordon_tools_declare cordon_workspace_root
         Boost::json CLI11::CLI11
  PRIVATE cordon_cli_manual cordon_cli_watch cordon_commands_layers_network cordon_commands_layers_quarantine
          cordon_delegate cordon_delegate_model cordon_overview cordon_patch cordon_permissions
          cordon_policy cordon_server_tokens cordon_setup_guidance cordon_setup_launch cordon_setup_logins
          cordon_setup_service cordon_tools_coding cordon_tools_ops)
add_subdirectory(main)
