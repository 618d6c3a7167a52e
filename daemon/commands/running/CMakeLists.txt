cordon_library(
  PUBLIC cordon_base cordon_commands_cell cordon_commands_diagnostics cordon_commands_terminal
         cordon_permissions cordon_sandbox
  PRIVATE Boost::headers)
