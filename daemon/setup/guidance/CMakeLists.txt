cordon_library(
  PUBLIC cordon_base cordon_setup_edit
  PRIVATE cordon_ops_skills cordon_setup_clients cordon_workspace_files)
