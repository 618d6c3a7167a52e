cordon_tests(e2e_release LINK cordon_http_client cordon_settings)
target_sources(e2e_release_tests PRIVATE ../delegate/endpoint.cpp)
add_dependencies(e2e_release_tests programs)

# The other tests here read the source tree, which an ordinary user may be unable to do.
cordon_also_as_user(e2e_release TEST_FILTER *Stored*-Heavy*)
