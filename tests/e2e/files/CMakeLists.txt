cordon_tests(e2e_files BOTH_USERS)
