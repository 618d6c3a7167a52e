cordon_tests(e2e_commands BOTH_USERS)
