set(units ${PROJECT_SOURCE_DIR}/packaging/systemd)

# Not CMAKE_INSTALL_LIBDIR: systemd reads lib/ on every architecture. The unit names `cordon` with no folder,
# since systemd looks for programs under the same prefixes as for units.
install(FILES ${units}/cordon@.service ${units}/cordon@.socket DESTINATION lib/systemd/user)
