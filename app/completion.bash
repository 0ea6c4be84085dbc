# Bash completion for cusim. Options come from --help, so they match the program that is run.
_cusim() {
    local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} words='' kinds=''
    # Bash splits --backend=cpu into three words.
    if [[ $previous == = ]]; then
        previous=${COMP_WORDS[COMP_CWORD - 2]}
    fi
    case $COMP_CWORD:$command:$previous:$word in
    1:*) words='run check show plot devices --help --version' ;;
    *:--backend:*) words='auto cuda cpu reference' ;;
    *:--tune:*) words='auto on off' ;;
    *:--emit:*) words='c cuda' ;;
    *:plot:--frame:*) words=all ;;
    *:plot:-o:* | *:plot:--output:*) kinds='png pdf svg' ;;
    *:-o:* | *:--output:*) kinds=h5 ;;
    *:-s:* | *:--set:* | *:--device:* | *:--threads:* | *:--fuse:* | *:--max-wall:*) ;;
    *:--record:*) ;;
    *:--field:* | *:--frame:* | *:--slice:* | *:--range:* | *:--series:* | *:--split:*) ;;
    *:*:*:-*)
        words=$("$program" "$command" --help 2>/dev/null |
            sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p')
        ;;
    *:run:* | *:check:*) kinds=cfg ;;
    *:show:* | *:plot:*) kinds=h5 ;;
    esac
    mapfile -t COMPREPLY < <(
        compgen -W "$words" -- "$word"
        for kind in $kinds; do compgen -f -X "!*.$kind" -- "$word"; done
        [[ -z $kinds ]] || compgen -d -- "$word"
    )
}
complete -o filenames -F _cusim cusim
