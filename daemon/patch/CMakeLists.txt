add_subdirectory(parse)
add_subdirectory(match)
cordon_library(
  PUBLIC cordon_history cordon_ops_claims cordon_patch_parse cordon_policy cordon_workspace_root
         cordon_workspace_tree
  PRIVATE cordon_base cordon_patch_match)
add_subdirectory(shell)
