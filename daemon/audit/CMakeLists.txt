cordon_library(PUBLIC cordon_base Boost::json PRIVATE cordon_protocol cordon_sandbox)
