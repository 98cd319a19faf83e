#compdef ranvier
local -a found=(${(f)"$(ranvier --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
compadd -a found || _files
