cordon_library(
  PUBLIC cordon_base cordon_commands_cell cordon_settings cordon_workspace_root
  PRIVATE cordon_protocol cordon_server_tokens cordon_setup_edit Boost::json)

# Not CMAKE_INSTALL_LIBDIR: systemd reads lib/ on every architecture. The unit names `cordon` with no folder,
# since systemd looks for programs under the same prefixes as for units.
set(units ${PROJECT_SOURCE_DIR}/packaging/systemd)
install(FILES ${units}/cordon@.service ${units}/cordon@.socket DESTINATION lib/systemd/user)

# `cordon service install` fills in the same two files, so it needs no installed copy.
foreach(kind service socket)
  cordon_embed(cordon_setup_service ${units}/cordon@.${kind} ${kind}_template.inc)
endforeach()
