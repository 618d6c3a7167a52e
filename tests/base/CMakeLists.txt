cordon_tests(base LINK cordon_base cordon_base_state)
