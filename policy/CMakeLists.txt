cordon_library(policy PUBLIC cordon_base)
