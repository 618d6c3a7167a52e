cordon_library(PUBLIC cordon_base PRIVATE PkgConfig::re2 PkgConfig::vterm)
