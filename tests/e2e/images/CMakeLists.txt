cordon_tests(e2e_images BOTH_USERS LINK PNG::PNG JPEG::JPEG PkgConfig::webp PkgConfig::stb)
