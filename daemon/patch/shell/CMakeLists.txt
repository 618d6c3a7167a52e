cordon_library(
  PUBLIC cordon_base cordon_commands cordon_patch cordon_policy cordon_workspace_root
  PRIVATE cordon_audit cordon_protocol cordon_sandbox Boost::json)
