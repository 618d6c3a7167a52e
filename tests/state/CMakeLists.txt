cordon_tests(state LINK cordon_state)
