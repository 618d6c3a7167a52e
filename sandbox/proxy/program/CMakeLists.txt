cordon_program(cordon-proxy ${CMAKE_INSTALL_LIBEXECDIR}/cordon cordon_sandbox_proxy_formats OpenSSL::SSL)
