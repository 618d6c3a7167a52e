cordon_library(oauth
  PUBLIC cordon_base cordon_config cordon_network cordon_protocol cordon_state cordon_workspace
  PRIVATE Boost::url cordon_policy ${CMAKE_DL_LIBS})

# Only libcurl's headers: fetch.cpp loads the library when it is first needed.
target_include_directories(cordon_oauth SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
