cordon_library(PUBLIC cordon_base Boost::json PRIVATE Boost::url OpenSSL::Crypto OpenSSL::SSL)
