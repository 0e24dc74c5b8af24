# always AGENT WORD...: passes a hook to its conversation's recorder, which it starts if need be.
exec 2>/dev/null
case " $* " in *" start "*) terms=start ;; *) terms= ;; esac
# Under `cully run` it stands down, or relays. A shared server may have the id of a session that is over.
if [ -n "$CULLY_SESSION" ] && [ -d "$home/run/$CULLY_SESSION" -o -d "$CULLY_HOME/run/$CULLY_SESSION" ]; then
    case " $* " in *" shadowed "*) ;; *" relay "*) "$home/bin/hook" "$1" $terms; exit 0 ;; *) exit 0 ;; esac
fi
case $CULLY_ALWAYS in 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) exit 0 ;; esac

# An upgrade of Python may take away the folder that these were in, and leave the installation whole.
[ -x "$interpreter" ] && [ -d "$package/cully" ] && bare=-S || interpreter=$installed bare=-E

unset payload request  # so that neither is exported

# A printf that is not built in would get the payload as an argument.
can_offer() { [ -x /bin/cat ] && [ -x /bin/sleep ] && PATH=/dev/null printf ''; }

# Codex's hooks all have one command, and it would ask the user to trust a changed one again.
read_payload() {
    payload=$(/bin/cat) || exit
    [ "$1" != codex ] || case $payload in
        *'"hook_event_name":"PostToolUse"'*) ;;
        *'"hook_event_name":"PreToolUse"'*) terms=start ;;
    esac
}

# claim RUN_FOLDER: sets $slot to a free one, and $request to its name. With -C only one hook creates a file.
claim() {
    set -C
    for slot in "$1"/slots/*.in; do
        slot=${slot%.in}
        [ -p "$slot.in" ] && true >"$slot.taken" && [ -p "$slot.in" ] && request=${slot##*/} && break
    done
    set +C
    [ -n "$request" ]
}

# exchange HEAD: writes the request and prints the reply. It waits for as long as the recorder lives.
exchange() {
    LC_ALL=C  # or bash decodes the payload
    trap '' PIPE
    # A FIFO that is first opened both ways, on 3, never blocks in `open`.
    exec 3<>"$slot.out" 4<"$slot.out" 3<>"$slot.in" 5>"$slot.in" 3<&-
    # If the slot has just been removed, that made ordinary files.
    [ -p "$slot.in" ] && [ -p "$slot.out" ] || return
    printf '%s\n%s\000' "$1" "$payload" >&5 && read -r reply <&4 || return
    [ -z "$reply" ] || printf '%s\n' "$reply"
    return 0
}

# offer RUN_FOLDER AGENT: 0 once $payload is recorded, 1 if it is not taken, 2 if the recorder is silent.
# sh has no time limits, so a sleep runs beside the exchange, and the first to end stops the other.
offer() {
    claim "$1" || return 1
    [ "$terms" = start ] && seconds=2.5 || seconds=4
    /bin/sleep $seconds >/dev/null &
    timer=$!
    (trap 'kill -9 $timer' EXIT; exchange "$2 $terms") &
    wait $timer && kill -9 $! && return 2
    wait $! || return 1
}

send() {
    export HOME="$user_home" CULLY_SETUP_PATH="$setup_path"  # a project may have set the agent's
    exec "$interpreter" -I $bare -c 'import sys; sys.path.append(sys.argv[1])
from cully.capture.conversation_client import main; main()' \
        "$package" "$home" "$installed" "$PPID" "$@" $terms "request=$request"
}

(
    case " $* " in *" end "*) send "$@" ;; esac
    can_offer || send "$@"
    read_payload "$1"
    # A shell cannot read JSON, so it guesses the session by its hint. A recorder refuses a wrong guess.
    for file in "$home"/run/*/hint; do
        read -r agent hint <"$file" && [ "$agent" = "$1" ] || continue
        case $payload in *"$hint\""*) ;; *) continue ;; esac
        offer "${file%/hint}" "$1"
        case $? in
            0) exit 0 ;;
            # Python waits longer, and its copy is the one that counts.
            2) printf withdrawn >"$slot.taken"; [ -z "$terms" ] || exit 0 ;;
        esac
        break
    done
    printf %s "$payload" | send "$@"
) || [ -n "$terms" ] && exit 0
umask 077
mkdir -p "$home/lost" && true >"$home/lost/unknown"
exit 0
