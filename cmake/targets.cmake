include(GNUInstallDirs)

# cordon_library(NAME [PUBLIC targets...] [PRIVATE targets...])
#
# Makes the library cordon_NAME from the current folder's sources. Its headers are included as
# "NAME/file.h", through an include folder that holds nothing else. A target therefore sees only the
# headers of what it links, and an include that crosses the layers does not compile.
function(cordon_library name)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp *.h)
  set(include_folder ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${include_folder}/${name} SYMBOLIC)

  add_library(cordon_${name} STATIC ${sources})
  set_target_properties(cordon_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(cordon_${name} PUBLIC ${include_folder})
  target_link_libraries(cordon_${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
endfunction()

# cordon_program(OUTPUT_NAME DESTINATION targets...)
#
# Makes an installed program from the current folder's sources, at the top of the build folder.
function(cordon_program name destination)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name} ${sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name} DESTINATION ${destination})
  set_property(GLOBAL APPEND PROPERTY CORDON_PROGRAMS ${name})
endfunction()

# Adds every folder below the current one that has a CMakeLists.txt.
function(cordon_add_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    get_filename_component(folder ${list} DIRECTORY)
    add_subdirectory(${folder})
  endforeach()
endfunction()
