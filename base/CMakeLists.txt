cordon_library(PUBLIC fmt::fmt Threads::Threads PRIVATE OpenSSL::Crypto utf8proc ${CMAKE_DL_LIBS})

# Only libcurl's headers: curl.cpp loads the library when it is first needed.
target_include_directories(cordon_base SYSTEM PUBLIC ${curl_INCLUDE_DIRS})

# The sandbox helper links this library too, and every command forks the helper. What only the daemon needs
# goes into a second object file, so that the linker leaves it out of the helper, and OpenSSL with it.
file(GLOB sources *.cpp)
set_target_properties(cordon_base PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP everywhere)
set_source_files_properties(crypto.cpp curl.cpp encoding.cpp file_lock.cpp thread_pool.cpp timer.cpp
                            PROPERTIES UNITY_GROUP daemon)

add_subdirectory(state)
