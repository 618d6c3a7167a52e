cordon_tests(e2e_patch BOTH_USERS)
