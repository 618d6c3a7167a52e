# packages.sh takes minutes, so it belongs to `./dev package-test`.
foreach(name install completions)
  add_test(NAME packaging.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${name}.sh ${PROJECT_BINARY_DIR})
  set_tests_properties(packaging.${name} PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endforeach()
