# For `./dev sanitize`: every program that follows writes its findings to CORDON_SANITIZER_LOG.
add_library(sanitizer_hooks OBJECT ${CMAKE_CURRENT_LIST_DIR}/canary.cpp ${CMAKE_CURRENT_LIST_DIR}/reporter.cpp)
set_target_properties(sanitizer_hooks PROPERTIES UNITY_BUILD OFF)
target_compile_definitions(sanitizer_hooks PRIVATE
  CORDON_SANITIZER_LOG="${CORDON_SANITIZER_LOG}" CORDON_PLANTED_FAULT="${CORDON_SANITIZER_LOG}.planted")
set_source_files_properties(${CMAKE_CURRENT_LIST_DIR}/reporter.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
link_libraries($<TARGET_OBJECTS:sanitizer_hooks> -Wl,--wrap=waitpid,--wrap=sendmsg)

# The vptr check opens a pipe, and so misreports in the tests that use up descriptors.
add_compile_options(-fno-sanitize=vptr)
