cordon_library(
  PUBLIC cordon_base cordon_commands_diagnostics cordon_commands_running cordon_patch cordon_permissions cordon_sandbox
         cordon_tools_declare cordon_workspace_files cordon_workspace_root cordon_workspace_tree Boost::json
  PRIVATE cordon_commands_cell cordon_git cordon_images cordon_protocol cordon_settings
          cordon_workspace_trigrams)
