cordon_library(
  PUBLIC cordon_base cordon_base_state cordon_git_worktrees cordon_history cordon_workspace_root Boost::json
  PRIVATE zlib)
