cordon_library(PUBLIC cordon_base PRIVATE cordon_policy cordon_sandbox zlib)
