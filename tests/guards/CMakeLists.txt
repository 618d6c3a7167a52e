cordon_tests(guards LINK cordon_guards)
