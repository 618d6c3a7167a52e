cordon_tests(oauth LINK cordon_oauth)
