cordon_tests(e2e_images BOTH_USERS LINK JPEG::JPEG PNG::PNG PkgConfig::stb PkgConfig::webp)
