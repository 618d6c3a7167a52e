cordon_tests(e2e_setup BOTH_USERS LINK cordon_http_client)
# The shipped units as text, since an ordinary user may be unable to read the source tree.
target_include_directories(e2e_setup_tests PRIVATE ${PROJECT_BINARY_DIR}/daemon/setup/service/generated)
