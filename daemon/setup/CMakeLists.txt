add_subdirectory(clients)
add_subdirectory(service)
