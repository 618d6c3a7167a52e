# What an installation holds besides the programs.

# Has the program write `name` from its own declarations, and installs that.
function(install_generated what name folder)
  add_custom_command(OUTPUT ${name} DEPENDS cordon COMMAND cordon generate ${what} > ${name})
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${folder})
  set(generated ${generated} ${name} PARENT_SCOPE)
endfunction()

install_generated(man cordon.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_generated(bash cordon.bash ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_generated(zsh _cordon ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install_generated(fish cordon.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
add_custom_target(manuals ALL DEPENDS ${generated})
add_dependencies(programs manuals)

# Not in /etc/apparmor.d, where a profile that an older AppArmor cannot parse would fail its service.
set(helper ${CMAKE_INSTALL_FULL_LIBEXECDIR}/cordon/cordon-sandbox)
configure_file(apparmor/cordon-sandbox.in apparmor/cordon-sandbox @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/apparmor/cordon-sandbox DESTINATION ${CMAKE_INSTALL_DATADIR}/cordon/apparmor)

install(FILES ../README.md ../CHANGELOG.md ../SECURITY.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY ../docs DESTINATION ${CMAKE_INSTALL_DOCDIR})
