cordon_tests(ops LINK cordon_ops_formats)
