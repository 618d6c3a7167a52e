cordon_tests(base LINK cordon_base)
