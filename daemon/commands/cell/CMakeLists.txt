cordon_library(
  PUBLIC cordon_base cordon_commands cordon_permissions cordon_policy cordon_sandbox cordon_settings
         cordon_workspace_root
  PRIVATE cordon_workspace_git_data)

file(RELATIVE_PATH helper_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/cordon)
target_compile_definitions(cordon_commands_cell PRIVATE CORDON_HELPER_FOLDER="${helper_folder}")

# Each script becomes a string in the program, so that an installation is only its three binaries.
cordon_embed(cordon_commands_cell apply_patch.sh apply_patch.inc)
cordon_embed(cordon_commands_cell lfs_filter.sh lfs_filter.inc)

set(shim ${PROJECT_BINARY_DIR}/sandbox/git_shim/git_shim)
set_source_files_properties(git_shim_bytes.cpp PROPERTIES COMPILE_DEFINITIONS CORDON_GIT_SHIM="${shim}"
                                                          OBJECT_DEPENDS ${shim})
add_dependencies(cordon_commands_cell git_shim)
