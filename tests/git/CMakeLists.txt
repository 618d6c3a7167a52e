cordon_tests(git LINK cordon_git)
