cordon_library(files PUBLIC cordon_base cordon_workspace PRIVATE PkgConfig::re2)
