find_package(GTest REQUIRED)
include(GoogleTest)
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)

add_executable(headers_for_tests ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(headers_for_tests PRIVATE fmt::fmt Threads::Threads Boost::json GTest::gtest GTest::gmock)
target_compile_options(headers_for_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
target_precompile_headers(headers_for_tests PRIVATE ${common_headers} <filesystem> <boost/json/value.hpp> <gmock/gmock.h>)

# cordon_tests(NAME [BOTH_USERS] [LINK targets...])
#
# Makes the test program NAME_tests from the current folder's sources. With BOTH_USERS each test is also
# registered as "user.<test>", which drops to an ordinary user when ctest runs as root.
function(cordon_tests name)
  cmake_parse_arguments(ARG "BOTH_USERS" "" "LINK" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_tests ${sources})
  target_link_libraries(${name}_tests PRIVATE cordon_support_main cordon_support ${ARG_LINK})
  target_compile_options(${name}_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
  target_precompile_headers(${name}_tests REUSE_FROM headers_for_tests)
  gtest_discover_tests(${name}_tests ${discovery} TEST_PREFIX ${name}. PROPERTIES TIMEOUT 300)
  if(ARG_BOTH_USERS)
    add_dependencies(${name}_tests programs)
    cordon_also_as_user(${name})
  endif()
endfunction()

# cordon_also_as_user(NAME [TEST_FILTER pattern])
function(cordon_also_as_user name)
  gtest_discover_tests(${name}_tests ${discovery} ${ARGN} TEST_PREFIX user.${name}. EXTRA_ARGS --as-ordinary-user
                       PROPERTIES TIMEOUT 300 LABELS ordinary_user)
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
function(cordon_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()

cordon_add_subfolders()
