cordon_add_subfolders()
