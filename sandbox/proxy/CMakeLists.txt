cordon_library(proxy PUBLIC cordon_base)
