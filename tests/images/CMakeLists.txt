cordon_tests(images LINK cordon_images)
