cordon_library(tools
  PUBLIC cordon_base Boost::json
  PRIVATE cordon_commands cordon_config cordon_confinement cordon_files cordon_git cordon_guards cordon_images cordon_patch
          cordon_permissions cordon_protocol cordon_workspace)
