cordon_library(
  PUBLIC cordon_base cordon_ops_formats cordon_sandbox cordon_workspace_root
  PRIVATE cordon_policy cordon_settings PkgConfig::re2)
add_subdirectory(detection)
