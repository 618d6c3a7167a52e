cordon_tests(commands LINK cordon_commands)
