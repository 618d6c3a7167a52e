cordon_tests(server LINK cordon_server_oauth)
