cordon_library(PUBLIC cordon_settings Boost::json PRIVATE cordon_base cordon_sandbox_proxy PkgConfig::re2)
