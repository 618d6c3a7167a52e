cordon_tests(network LINK cordon_network)
