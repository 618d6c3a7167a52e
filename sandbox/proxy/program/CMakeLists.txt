cordon_program(cordon-proxy ${CMAKE_INSTALL_LIBEXECDIR}/cordon cordon_sandbox_proxy_formats OpenSSL::SSL)
# GCC takes a file of a unity build for a header, and cannot match the allocation of Asio's coroutine frames.
target_compile_options(cordon-proxy PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage -Wno-mismatched-new-delete>)
