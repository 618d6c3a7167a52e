cordon_tests(activity LINK cordon_activity)
