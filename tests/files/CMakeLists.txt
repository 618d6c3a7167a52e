cordon_tests(files LINK cordon_files)
