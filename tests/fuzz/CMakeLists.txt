set(parsers
  Boost::json cordon_commands_cell cordon_commands_layers_network cordon_commands_layers_quarantine
  cordon_commands_terminal cordon_delegate_model
  cordon_history cordon_ops_formats cordon_ops_skills cordon_ops_skills_detection cordon_patch cordon_policy
  cordon_protocol cordon_sandbox cordon_sandbox_proxy_formats cordon_server_oauth cordon_setup_edit
  cordon_setup_guidance cordon_workspace_files cordon_workspace_git_data)
cordon_tests(fuzz LINK ${parsers})

if(CORDON_SANITIZE MATCHES fuzzer-no-link)
  file(GLOB properties CONFIGURE_DEPENDS *_property.cpp)
  add_executable(fuzzer fuzzer/main.cpp property.cpp ${properties})
  # Whoever fuzzes is editing one property at a time.
  set_target_properties(fuzzer PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(fuzzer PRIVATE ${parsers})
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  # The parsers' libraries link these, but no property runs them.
  foreach(library base_state permissions settings workspace_tree)
    target_compile_options(cordon_${library} PRIVATE -O0 -g0 -fno-sanitize=all)
  endforeach()
endif()
