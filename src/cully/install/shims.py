"""The shell scripts that agents call. They are POSIX sh, for dash, bash 3.2 and BusyBox alike.

A hook has two ways to its recorder. `offer` is the quick one, by a slot (`capture/slots.py`). `send` starts
Python, which uses the socket and can wait for a recorder to start. If both fail, the hook marks a loss.

A payload stays in a variable and in pipes: a here-document can be a file, and a program's arguments and
environment are public. A hook always exits 0, because agents take 127 or 2 for "block this tool". Its work
is done in a subshell, which outlives an agent's signal to the script and so can still mark a loss.

The word `start` marks the hook before a call. Nothing is lost with it, so it gives up before any agent would,
and leaves no mark.
"""

import shlex

_OFFER = r"""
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
"""

USES_SESSION_FILES = '&& [ -x "$python" ] && client=$run/client.py && [ -s "$client" ] ||'
"""By this `wiring.mend_hook` knows a shim that reaches sessions of every installation."""

HOOK = f"""# hook AGENT [optional | start]: passes a hook to its session, and does nothing outside one.
case $CULLY_SESSION in "" | */*) exit 0 ;; esac
exec 2>/dev/null
run=$home/run/$CULLY_SESSION terms=$2
{_OFFER}
# Each session brings its own interpreter and client, so no installation's shim is better than another's.
send() {{
    IFS= read -r python <"$run/python" {USES_SESSION_FILES}
        python=$interpreter client=$package/cully/capture/hook_client.py
    [ -s "$client" ] || exec "$installed" -I -m cully.capture.hook_client "$1" "$home" "$request" "$terms"
    exec "$python" -I -S "$client" "$1" "$home" "$request" "$terms"
}}

mark_lost() {{ umask 077; true >"$run/lost"; }}

(
    # The generic hook may be a pipe that stays open, which only Python can follow.
    [ "$1" != generic ] && [ -d "$run/slots" ] && can_offer || send "$@"
    read_payload "$1"
    offer "$run" "$1"
    case $? in
        0) ;;
        1) printf %s "$payload" | send "$@" ;;
        *) false ;;
    esac || {{ [ -n "$terms" ] || mark_lost; exit 0; }}
    # An agent that has killed the script has moved on, so the tree was read too late to be trusted.
    kill -0 $$ || [ "$terms" = optional ] || mark_lost
) || [ -n "$terms" ] || mark_lost
exit 0
"""

ALWAYS = f"""# always AGENT WORD...: passes a hook to its conversation's recorder, which it starts if need be.
exec 2>/dev/null
case " $* " in *" start "*) terms=start ;; *) terms= ;; esac
# Under `cully run` it stands down, or relays. A shared server may have the id of a session that is over.
if [ -n "$CULLY_SESSION" ] && [ -d "$home/run/$CULLY_SESSION" -o -d "$CULLY_HOME/run/$CULLY_SESSION" ]; then
    case " $* " in *" shadowed "*) ;; *" relay "*) "$home/bin/hook" "$1" $terms; exit 0 ;; *) exit 0 ;; esac
fi
case $CULLY_ALWAYS in 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) exit 0 ;; esac
{_OFFER}
send() {{
    export HOME="$user_home" CULLY_SETUP_PATH="$setup_path"  # a project may have set the agent's
    exec "$interpreter" -I $bare -c 'import sys; sys.path.append(sys.argv[1])
from cully.capture.conversation_client import main; main()' \\
        "$package" "$home" "$installed" "$PPID" "$@" $terms "request=$request"
}}

(
    case " $* " in *" end "*) send "$@" ;; esac
    can_offer || send "$@"
    read_payload "$1"
    # A shell cannot read JSON, so it guesses the session by its hint. A recorder refuses a wrong guess.
    for file in "$home"/run/*/hint; do
        read -r agent hint <"$file" && [ "$agent" = "$1" ] || continue
        case $payload in *"$hint\\""*) ;; *) continue ;; esac
        offer "${{file%/hint}}" "$1"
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
"""

# -E and -P keep the project's own variables and files from shadowing Cully's modules.
MCP = """# Serves Cully's memory to an agent.
HOME=$user_home CULLY_HOME=$home exec "$installed" -E -P -m cully mcp --for-agent
"""


_OPENING = """#!/bin/sh
# Written by Cully.
set +aefuvx  # bash inherits these through SHELLOPTS
"""


def script(body: str, **places: str) -> bytes:
    """`places` become its variables."""
    variables = "".join(f"{name}={shlex.quote(place)}\n" for name, place in places.items())
    return f"{_OPENING}{variables}{body}".encode(errors="surrogateescape")
