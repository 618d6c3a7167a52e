cordon_library(image_wire PUBLIC cordon_base)
