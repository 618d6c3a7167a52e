cordon_tests(tools LINK cordon_delegate cordon_protocol cordon_tools_coding cordon_tools_declare cordon_tools_ops)
# manual_test.cpp has the real binary check the links.
add_dependencies(tools_tests cordon cordon-sandbox)
