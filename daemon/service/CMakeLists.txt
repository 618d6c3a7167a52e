set(units ${PROJECT_SOURCE_DIR}/packaging/systemd)

# Not CMAKE_INSTALL_LIBDIR: systemd reads lib/ on every architecture. The unit names `cordon` with no folder,
# since systemd looks for programs under the same prefixes as for units.
install(FILES ${units}/cordon@.service ${units}/cordon@.socket DESTINATION lib/systemd/user)

cordon_library(service
  PUBLIC cordon_base cordon_config cordon_confinement cordon_workspace
  PRIVATE Boost::json cordon_protocol cordon_tokens)

# `cordon service install` fills in the same two files, so it needs no installed copy.
foreach(kind service socket)
  file(READ ${units}/cordon@.${kind} text)
  file(CONFIGURE OUTPUT generated/${kind}_template.inc CONTENT "R\"unit(@text@)unit\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${units}/cordon@.${kind})
endforeach()
target_include_directories(cordon_service PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
