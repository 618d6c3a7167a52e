include(GNUInstallDirs)

# Parsing the same system headers for each target took a fifth of a build, and a third of the linter's time. Sanitized
# builds do without, since they give some targets flags of their own.
if(CORDON_SANITIZE)
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()
set(common_headers <algorithm> <array> <chrono> <expected> <functional> <map> <memory> <mutex> <optional> <ranges> <set>
                   <span> <stop_token> <string> <vector> <fmt/core.h>)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/precompiled.cpp CONTENT "int main() {}\n")
add_library(headers_for_libraries OBJECT ${PROJECT_BINARY_DIR}/precompiled.cpp)
target_link_libraries(headers_for_libraries PRIVATE fmt::fmt Threads::Threads)
target_precompile_headers(headers_for_libraries PRIVATE ${common_headers})

# cordon_library([PUBLIC targets...] [PRIVATE targets...])
#
# Makes a library from the current folder's sources, named for the folder: daemon/workspace/files gives the
# target cordon_workspace_files, whose headers are included as "workspace/files/read.h".
#
# This is what enforces the layers. A target's include folder holds links to its own headers and no others,
# so an include of something that it does not link does not compile. And it may link only libraries that were
# declared before it, so the order of the add_subdirectory() calls is the order of the layers.
function(cordon_library)
  cmake_parse_arguments(ARG "" "" "PUBLIC;PRIVATE" ${ARGN})
  file(RELATIVE_PATH folder ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR})
  foreach(library IN LISTS ARG_PUBLIC ARG_PRIVATE)
    if(library MATCHES "^cordon_" AND NOT TARGET ${library} AND NOT folder MATCHES "^tests/")
      message(FATAL_ERROR "${folder} links ${library}, which is not in a layer below it")
    endif()
  endforeach()
  string(REGEX REPLACE "^(daemon|tests)/" "" folder ${folder})
  string(REPLACE / _ name cordon_${folder})

  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  file(GLOB headers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.h)
  set(include_folder ${PROJECT_BINARY_DIR}/include/${name})
  file(MAKE_DIRECTORY ${include_folder}/${folder})
  foreach(header IN LISTS headers)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/${header} ${include_folder}/${folder}/${header} SYMBOLIC)
  endforeach()

  add_library(${name} STATIC ${sources} ${headers})
  set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(${name} PUBLIC ${include_folder})
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} PRIVATE ${ARG_PRIVATE})
  target_precompile_headers(${name} REUSE_FROM headers_for_libraries)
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

# cordon_embed(TARGET FILE NAME)
#
# Lets TARGET have the text of FILE as a string literal, with #include "NAME".
function(cordon_embed target source name)
  file(READ ${source} text)
  file(CONFIGURE OUTPUT generated/${name} CONTENT "R\"embedded(@text@)embedded\"\n" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()

# cordon_shim(NAME HEADERS_OF)
#
# Makes a small program that uses only the C library. The daemon carries it inside itself, and writes it into each cell.
function(cordon_shim name headers_of)
  add_executable(${name} main.cpp)
  # Not even the sanitizers' hooks.
  set_target_properties(${name} PROPERTIES LINK_LIBRARIES "")
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${headers_of},INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(${name} PRIVATE -O2 -fno-exceptions -fno-sanitize=all -U_GLIBCXX_ASSERTIONS)
  target_link_options(${name} PRIVATE -s -fno-sanitize=all)
endfunction()
