cordon_tests(workspace LINK cordon_workspace)
