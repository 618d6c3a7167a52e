cordon_library(PUBLIC cordon_base cordon_permissions Boost::json PRIVATE cordon_protocol)
