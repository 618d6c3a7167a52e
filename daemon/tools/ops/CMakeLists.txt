cordon_library(
  PUBLIC cordon_ops_claims cordon_ops_skills cordon_ops_verify cordon_tools_declare
         cordon_workspace_root cordon_workspace_tree
  PRIVATE cordon_base cordon_git cordon_git_worktrees cordon_ops_formats cordon_ops_skills_detection
          cordon_settings Boost::json)
