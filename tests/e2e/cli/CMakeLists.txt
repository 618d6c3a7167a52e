cordon_tests(e2e_cli BOTH_USERS)
