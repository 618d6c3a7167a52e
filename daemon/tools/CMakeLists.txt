add_subdirectory(declare)
add_subdirectory(coding)
add_subdirectory(ops)
