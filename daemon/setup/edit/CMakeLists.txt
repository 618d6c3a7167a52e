cordon_library(
  PUBLIC cordon_base cordon_history_commit cordon_workspace_root Boost::json
  PRIVATE cordon_ops_formats cordon_policy cordon_workspace_files cordon_workspace_tree tomlplusplus::tomlplusplus)
