cordon_program(cordon-image ${CMAKE_INSTALL_LIBEXECDIR}/cordon
  cordon_images_wire PNG::PNG JPEG::JPEG PkgConfig::webp PkgConfig::stb)
