cordon_tests(e2e_limits BOTH_USERS)
