cordon_library(config
  PUBLIC cordon_base cordon_policy cordon_workspace
  PRIVATE Boost::json tomlplusplus::tomlplusplus)
target_compile_definitions(cordon_config PUBLIC CORDON_VERSION="${PROJECT_VERSION}")
