cordon_library(
  PUBLIC cordon_base cordon_policy cordon_workspace_files cordon_workspace_root
  PRIVATE cordon_sandbox OpenSSL::Crypto)
