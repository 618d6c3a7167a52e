cordon_tests(e2e_audit BOTH_USERS)
