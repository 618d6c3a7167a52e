cordon_library(PUBLIC cordon_base Boost::headers)
add_subdirectory(helper)
add_subdirectory(proxy)
add_subdirectory(git_shim)
