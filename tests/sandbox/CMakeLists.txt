cordon_tests(sandbox LINK cordon_sandbox)
