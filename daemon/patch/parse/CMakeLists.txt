cordon_library(PUBLIC cordon_base)
