# The command lists its own words. Where it has none, the shell offers files.
_ranvier() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ranvier ranvier
