cordon_library(
  PUBLIC cordon_base cordon_workspace_files cordon_workspace_root cordon_workspace_tree
  PRIVATE cordon_sandbox utf8proc zlib)
