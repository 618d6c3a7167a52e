cordon_library(sandbox PUBLIC cordon_base Boost::headers)
add_subdirectory(helper)
add_subdirectory(proxy)
