cordon_library(
  PUBLIC cordon_base cordon_ops_verify cordon_workspace_files
  PRIVATE cordon_ops_formats cordon_workspace_root Boost::json PkgConfig::re2 tomlplusplus::tomlplusplus)
