# Links statically the libraries whose sonames differ between distributions. Only the link changes: the objects
# are those of an ordinary build. The C library, OpenSSL, libseccomp and libcurl stay shared, since every
# distribution has them under the same name and mends their security faults itself.
set(stays_shared "/lib(c|m|dl|rt|pthread|ssl|crypto|seccomp|curl)\\.so")
set(CMAKE_SKIP_RPATH ON)
add_link_options(-static-libstdc++ -static-libgcc -Wl,--gc-sections)

# Debian has no archive of these two, but their headers hold all of their code.
foreach(name fmt tomlplusplus)
  add_library(portable_${name} STATIC ${CMAKE_CURRENT_LIST_DIR}/${name}.cpp)
  target_include_directories(portable_${name} SYSTEM PRIVATE
    $<TARGET_PROPERTY:${name}::${name},INTERFACE_INCLUDE_DIRECTORIES>)
  add_dependencies(${name}::${name} portable_${name})
endforeach()

get_directory_property(imported_targets IMPORTED_TARGETS)
foreach(target IN LISTS imported_targets)
  foreach(property IMPORTED_LOCATION IMPORTED_LOCATION_NONE IMPORTED_LOCATION_RELEASE INTERFACE_LINK_LIBRARIES)
    get_target_property(files ${target} ${property})
    if(NOT files)
      continue()
    endif()
    set(replacements)
    foreach(file IN LISTS files)
      if(file MATCHES "^(/.*/lib([^/]+))\\.so[.0-9]*$")
        set(archive ${CMAKE_MATCH_1}.a)
        set(name ${CMAKE_MATCH_2})
        if(TARGET portable_${name})
          set(file ${PROJECT_BINARY_DIR}/libportable_${name}.a)
          list(APPEND linked_statically ${CMAKE_MATCH_1}.so)
        elseif(NOT file MATCHES ${stays_shared})
          set(file ${archive})
          list(APPEND linked_statically ${archive})
        endif()
      elseif(file MATCHES "^/.*\\.a$")
        list(APPEND linked_statically ${file})
      endif()
      list(APPEND replacements ${file})
    endforeach()
    set_property(TARGET ${target} PROPERTY ${property} ${replacements})
  endforeach()
endforeach()

# The packages carry these libraries' copyright notices.
list(JOIN linked_statically "\n" lines)
file(WRITE ${PROJECT_BINARY_DIR}/linked-statically.txt "${lines}\n")
# What else package.sh needs to know, also of programs that this machine cannot run.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/package.env CONTENT [[
version='@PROJECT_VERSION@'
processor='@CMAKE_SYSTEM_PROCESSOR@'
compiler='@CMAKE_CXX_COMPILER@'
strip='@CMAKE_STRIP@'
sysroot='@CMAKE_SYSROOT@'
]] @ONLY)
