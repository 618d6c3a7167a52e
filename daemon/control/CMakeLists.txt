cordon_library(PUBLIC cordon_base cordon_sandbox_proxy Boost::json)
