cordon_library(manual PUBLIC cordon_base)

# Each template becomes a string in the program, which can then write it for any installation.
foreach(template man/cordon.1 completions/cordon.bash completions/cordon.fish apparmor/cordon-sandbox)
  set(source ${PROJECT_SOURCE_DIR}/packaging/${template}.in)
  file(READ ${source} text)
  file(CONFIGURE OUTPUT generated/${template}.inc CONTENT "R\"template(@text@)template\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
endforeach()
target_include_directories(cordon_manual PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
