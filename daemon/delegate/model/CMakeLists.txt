cordon_library(PUBLIC cordon_settings Boost::json PRIVATE cordon_base PkgConfig::re2)
