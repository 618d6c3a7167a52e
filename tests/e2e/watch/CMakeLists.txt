cordon_tests(e2e_watch BOTH_USERS)
