function __ranvier_words
    set -l current (commandline --current-token --cut-at-cursor)
    ranvier --complete (commandline --tokenize --current-process --cut-at-cursor)[2..] "$current" 2>/dev/null
end
complete --command ranvier --arguments '(__ranvier_words)'
