cordon_library(sandbox PUBLIC cordon_base)
