# These read the source tree, which an ordinary user's run may be unable to do.
cordon_tests(e2e_release LINK SQLite::SQLite3 cordon_http_client cordon_settings)
add_dependencies(e2e_release_tests programs)
