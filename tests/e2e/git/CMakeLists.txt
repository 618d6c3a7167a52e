cordon_tests(e2e_git BOTH_USERS)
