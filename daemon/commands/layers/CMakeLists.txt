add_subdirectory(guards)
add_subdirectory(quarantine)
add_subdirectory(network)
add_subdirectory(limits)
