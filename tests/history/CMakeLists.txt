cordon_tests(history LINK cordon_history cordon_ops_claims cordon_patch cordon_workspace_root cordon_workspace_tree)
target_sources(history_tests PRIVATE ../patch/scratch_workspace.cpp)
add_dependencies(history_tests cordon)

# The linker sends these calls through steps.cpp, in this test program alone. The product has no fault hook.
foreach(call open openat syscall read pread write fstat fstatat fsync renameat2 unlinkat mkdir mkdirat
             fchown fchmod flistxattr fgetxattr fsetxattr fremovexattr)
  target_link_options(history_tests PRIVATE LINKER:--wrap=${call})
endforeach()
