cordon_library(
  PUBLIC cordon_base cordon_commands cordon_permissions cordon_policy cordon_sandbox cordon_sandbox_proxy cordon_settings
         cordon_workspace_root
  PRIVATE cordon_workspace_git_data tomlplusplus::tomlplusplus)

file(RELATIVE_PATH helper_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/cordon)
target_compile_definitions(cordon_commands_cell PRIVATE CORDON_HELPER_FOLDER="${helper_folder}")

# Each script becomes a string in the program, so that an installation is only its binaries.
cordon_embed(cordon_commands_cell apply_patch.sh apply_patch.inc)
cordon_embed(cordon_commands_cell lfs_filter.sh lfs_filter.inc)

set(git_shim ${PROJECT_BINARY_DIR}/sandbox/git_shim/git_shim)
set(proxy_shim ${PROJECT_BINARY_DIR}/sandbox/proxy/shim/proxy_shim)
set_source_files_properties(
  shim_bytes.cpp PROPERTIES COMPILE_DEFINITIONS "CORDON_GIT_SHIM=\"${git_shim}\";CORDON_PROXY_SHIM=\"${proxy_shim}\""
                            OBJECT_DEPENDS "${git_shim};${proxy_shim}")
add_dependencies(cordon_commands_cell git_shim proxy_shim)
