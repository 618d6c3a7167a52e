cordon_library(config PUBLIC cordon_base cordon_policy cordon_workspace PRIVATE tomlplusplus::tomlplusplus)
