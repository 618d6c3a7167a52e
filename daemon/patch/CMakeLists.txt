cordon_library(patch PUBLIC cordon_base cordon_workspace)
