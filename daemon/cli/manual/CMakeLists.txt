cordon_library(PUBLIC cordon_base)

# Each template becomes a string in the program, which can then write it for any installation.
foreach(template man/cordon.1 completions/cordon.bash completions/cordon.fish apparmor/cordon-sandbox)
  cordon_embed(cordon_cli_manual ${PROJECT_SOURCE_DIR}/packaging/${template}.in ${template}.inc)
endforeach()
