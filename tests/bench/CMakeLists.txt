file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(bench ${sources})
target_link_libraries(bench PRIVATE cordon_support cordon_http_client cordon_sandbox_proxy cmark_gfm)
add_dependencies(bench programs)
