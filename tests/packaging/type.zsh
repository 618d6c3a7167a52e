# type.zsh SHELL SETUP LINE...: types each line and Tab into that shell on a terminal, and prints the words of
# the line that results.
zmodload zsh/zpty
export TERM=dumb INPUTRC=/dev/null
zpty shell "$1"
zpty -w shell "$2; show() { echo \"<<\"\"\$*>>\"; }; show"
zpty -r shell output '*<<>>*'
for line in "${@:3}"; do
  # Ctrl-A goes to the start of the line.
  zpty -w shell "$line"$'\t\C-Ashow '
  zpty -r shell output '*<<cordon*>>*' || exit
  print -r -- "${${output##*<<}%%>>*}"
done
zpty -d shell
