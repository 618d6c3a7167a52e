cordon_tests(e2e_guards BOTH_USERS)
