cordon_library(PUBLIC cordon_base cordon_history_store cordon_permissions cordon_policy cordon_sandbox
               PRIVATE cordon_workspace_root)
add_subdirectory(cell)
add_subdirectory(layers)
add_subdirectory(terminal)
add_subdirectory(diagnostics)
add_subdirectory(running)
