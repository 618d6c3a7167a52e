cordon_tests(tools LINK cordon_tools)
