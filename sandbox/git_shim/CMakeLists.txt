# The daemon carries this program inside itself, and writes it into each cell.
add_executable(git_shim main.cpp)
target_include_directories(git_shim PRIVATE $<TARGET_PROPERTY:cordon_sandbox,INTERFACE_INCLUDE_DIRECTORIES>)
target_compile_options(git_shim PRIVATE -O2 -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
target_link_options(git_shim PRIVATE -s -fno-sanitize=all)
