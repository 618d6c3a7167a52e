cordon_tests(e2e_tiers BOTH_USERS)
