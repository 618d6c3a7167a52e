add_subdirectory(edit)
add_subdirectory(clients)
add_subdirectory(guidance)
add_subdirectory(service)
