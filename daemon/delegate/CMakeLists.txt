add_subdirectory(model)
cordon_library(
  PUBLIC cordon_base cordon_base_state cordon_delegate_model cordon_git_worktrees cordon_patch
         cordon_tools_declare cordon_workspace_files cordon_workspace_root
         cordon_workspace_tree Boost::json
  PRIVATE cordon_audit cordon_commands_running cordon_permissions cordon_settings cordon_tools_coding)
