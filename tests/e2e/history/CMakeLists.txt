cordon_tests(e2e_history BOTH_USERS)
