cordon_tests(e2e_sandbox BOTH_USERS)
