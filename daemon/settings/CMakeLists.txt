cordon_library(
  PUBLIC cordon_base cordon_policy cordon_workspace_root cordon_workspace_tree
  PRIVATE Boost::json tomlplusplus::tomlplusplus)
target_compile_definitions(cordon_settings PUBLIC CORDON_VERSION="${PROJECT_VERSION}")
