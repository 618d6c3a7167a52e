cordon_library(PUBLIC cordon_base Boost::json)
