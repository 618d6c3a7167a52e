cordon_shim(git_shim cordon_sandbox)
