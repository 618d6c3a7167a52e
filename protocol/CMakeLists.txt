cordon_library(protocol PUBLIC cordon_base Boost::json)
