cordon_tests(patch LINK cordon_history cordon_ops_claims cordon_patch cordon_workspace_root cordon_workspace_tree)
add_dependencies(patch_tests cordon)

# The linker sends these calls through steps.cpp, in this test program alone. The product has no fault hook.
foreach(call open openat syscall read pread write fstat fstatat fsync renameat2 unlinkat mkdir mkdirat
             fchown fchmod flistxattr fgetxattr fsetxattr fremovexattr)
  target_link_options(patch_tests PRIVATE LINKER:--wrap=${call})
endforeach()
