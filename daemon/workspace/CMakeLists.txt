add_subdirectory(git_data)
add_subdirectory(root)
add_subdirectory(files)
add_subdirectory(tree)
