cordon_tests(limits LINK cordon_limits)
