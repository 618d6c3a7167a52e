cordon_tests(e2e_commands_cell BOTH_USERS LINK cordon_commands_cell cordon_sandbox cordon_server)

# The threat model's table is what threat_model_test.cpp expects. It is compiled in, since the ordinary user
# may be unable to read the source tree.
cordon_embed(e2e_commands_cell_tests ${PROJECT_SOURCE_DIR}/docs/threat-model.md threat_model.inc)
