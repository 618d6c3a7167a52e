cordon_program(cordon-sandbox ${CMAKE_INSTALL_LIBEXECDIR}/cordon cordon_sandbox PkgConfig::seccomp)
# Every command forks this process, and each shared library adds mappings to copy.
target_link_options(cordon-sandbox PRIVATE -static-libstdc++ -static-libgcc)
