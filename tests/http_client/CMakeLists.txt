cordon_library(PUBLIC cordon_support)
