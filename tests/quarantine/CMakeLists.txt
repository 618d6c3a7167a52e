cordon_tests(quarantine LINK cordon_quarantine)
