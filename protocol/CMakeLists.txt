cordon_library(protocol PUBLIC cordon_base Boost::json PRIVATE Boost::url OpenSSL::Crypto OpenSSL::SSL)
