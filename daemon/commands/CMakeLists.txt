cordon_library(commands PUBLIC cordon_base cordon_confinement PRIVATE Boost::headers PkgConfig::re2 PkgConfig::vterm)
