cordon_tests(differential LINK cordon_patch cordon_workspace_tree cordon_policy cordon_workspace_files)
target_sources(differential_tests PRIVATE ../patch/site.cpp)
