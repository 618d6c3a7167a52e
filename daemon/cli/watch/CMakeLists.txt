cordon_library(
  PUBLIC cordon_base cordon_overview cordon_workspace_root
  PRIVATE cordon_ops_claims cordon_protocol ncursesw)
