cordon_library(PUBLIC cordon_base cmark_gfm yaml_cpp PRIVATE PkgConfig::re2)
