add_subdirectory(formats)
add_subdirectory(claims)
add_subdirectory(verify)
add_subdirectory(skills)
