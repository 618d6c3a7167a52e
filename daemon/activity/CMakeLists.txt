cordon_library(PUBLIC cordon_base Boost::json PRIVATE PkgConfig::re2)
