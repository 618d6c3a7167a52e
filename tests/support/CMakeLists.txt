cordon_library(PUBLIC cordon_base Boost::json GTest::gtest GTest::gmock)
target_compile_definitions(cordon_support PRIVATE
  CORDON_BUILD_FOLDER="${PROJECT_BINARY_DIR}" CORDON_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")

add_library(cordon_support_main STATIC main/main.cpp)
target_link_libraries(cordon_support_main PRIVATE cordon_support)
