cordon_tests(e2e_network BOTH_USERS)
