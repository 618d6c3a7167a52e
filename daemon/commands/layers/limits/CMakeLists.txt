cordon_library(
  PUBLIC cordon_base cordon_commands cordon_sandbox cordon_settings cordon_workspace_root
  PRIVATE cordon_sandbox_proxy)
