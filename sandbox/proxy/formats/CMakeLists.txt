cordon_library(PUBLIC cordon_base cordon_policy cordon_sandbox_proxy PRIVATE Boost::json OpenSSL::SSL zlib)
