cordon_library(PUBLIC cordon_base PRIVATE cordon_sandbox zlib)
