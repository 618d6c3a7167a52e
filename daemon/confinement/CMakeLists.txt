cordon_library(confinement PUBLIC cordon_base cordon_config cordon_permissions cordon_sandbox cordon_workspace)

file(RELATIVE_PATH helper_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/cordon)
target_compile_definitions(cordon_confinement PRIVATE CORDON_HELPER_FOLDER="${helper_folder}")

# The script becomes a string in the program, so that an installation is only its three binaries.
file(READ apply_patch.sh apply_patch_script)
file(CONFIGURE OUTPUT generated/apply_patch.inc CONTENT "R\"script(@apply_patch_script@)script\"\n" @ONLY)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS apply_patch.sh)
target_include_directories(cordon_confinement PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
