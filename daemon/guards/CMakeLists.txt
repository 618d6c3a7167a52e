cordon_library(guards
  PUBLIC cordon_base cordon_config cordon_confinement cordon_files cordon_policy cordon_workspace
  PRIVATE OpenSSL::Crypto)
