# These tests rearrange cgroups, so only run.sh runs them, and CTest does not know them.
add_executable(guest_tests cgroup_test.cpp)
target_link_libraries(guest_tests PRIVATE cordon_support_main cordon_support)
target_compile_options(guest_tests PRIVATE -O0 -U_FORTIFY_SOURCE)
add_dependencies(guest_tests programs)
