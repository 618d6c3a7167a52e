cordon_library(confinement PUBLIC cordon_base cordon_config cordon_permissions cordon_sandbox cordon_workspace)

file(RELATIVE_PATH helper_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/cordon)
target_compile_definitions(cordon_confinement PRIVATE CORDON_HELPER_FOLDER="${helper_folder}")
