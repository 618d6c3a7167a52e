find_package(Threads REQUIRED)
find_package(Boost 1.81 REQUIRED CONFIG COMPONENTS json url)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(curl REQUIRED libcurl)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(vterm REQUIRED IMPORTED_TARGET vterm)
pkg_check_modules(webp REQUIRED IMPORTED_TARGET libwebp libwebpdemux)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)

# Some builds of re2.pc carry -std=c++11, which would override the project's standard.
set_property(TARGET PkgConfig::re2 PROPERTY INTERFACE_COMPILE_OPTIONS "")

# cordon_find_static(TARGET HEADER libraries...)
#
# Links statically where there is an archive, since each shared library adds to the start-up time of every daemon.
function(cordon_find_static target header)
  add_library(${target} INTERFACE IMPORTED)
  find_path(${target}_headers ${header} REQUIRED)
  target_include_directories(${target} INTERFACE ${${target}_headers})
  foreach(name IN LISTS ARGN)
    find_library(${name}_library NAMES lib${name}.a ${name} REQUIRED)
    target_link_libraries(${target} INTERFACE ${${name}_library})
  endforeach()
endfunction()

cordon_find_static(yaml_cpp yaml-cpp/eventhandler.h yaml-cpp)
cordon_find_static(cmark_gfm cmark-gfm-core-extensions.h cmark-gfm-extensions cmark-gfm)
cordon_find_static(zlib zlib.h z)
cordon_find_static(utf8proc utf8proc.h utf8proc)
cordon_find_static(zstd zstd.h zstd)
