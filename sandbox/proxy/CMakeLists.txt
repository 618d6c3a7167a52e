cordon_library(PUBLIC cordon_base cordon_policy cordon_sandbox PRIVATE Boost::json)
add_subdirectory(formats)
add_subdirectory(program)
add_subdirectory(shim)
