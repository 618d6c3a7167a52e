cordon_program(cordon ${CMAKE_INSTALL_BINDIR} cordon_base cordon_cli)
