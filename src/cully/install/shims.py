"""The shell scripts that agents call. They are POSIX sh, for dash, bash 3.2 and BusyBox alike.

A payload stays in a variable and in pipes: a here-document can be a file, and a program's arguments are
public. A hook always exits 0, because agents take 127 or 2 for "block this tool". Its work is done in a
subshell, which outlives an agent's signal to the script and so can still leave the mark of a loss.
"""

import shlex

# The shell's half of `capture/slots.py`. `offer RUN_FOLDER HEAD` returns 0 once the payload is recorded, 2 if
# the recorder is silent, and 1 if it is not taken. sh has no time limits, so a `sleep` runs beside the
# exchange and the first to end stops the other. A FIFO that is first opened both ways never blocks in `open`.
_OFFER = r"""
unset payload request
can_offer() { [ -x /bin/cat ] && [ -x /bin/sleep ] && PATH=/dev/null printf ''; }
offer() {
    set -C
    for slot in "$1"/slots/*.in; do
        slot=${slot%.in}
        [ -p "$slot.in" ] && true >"$slot.taken" && [ -p "$slot.in" ] && request=${slot##*/} && break
    done
    set +C
    [ -n "$request" ] || return 1
    /bin/sleep 4 >/dev/null &
    timer=$!
    (
        trap 'kill -9 $timer' EXIT
        trap '' PIPE
        exec 3<>"$slot.out" 4<"$slot.out" 3<>"$slot.in" 5>"$slot.in" 3<&-
        [ -p "$slot.in" ] && [ -p "$slot.out" ] && printf '%s\n%s\000' "$2" "$payload" >&5 || exit 1
        read -r reply <&4 || exit 1
        [ -z "$reply" ] || printf '%s\n' "$reply"
        exit 0
    ) &
    wait $timer && kill -9 $! && return 2
    wait $! || return 1
}
"""

USES_SESSION_FILES = '&& [ -x "$python" ] && client=$run/client.pyc && [ -s "$client" ] ||'

# Each session brings its own interpreter and client, so no installation's shim is better than another's.
# The generic hook may be a pipe that stays open, which only that client can follow.
# An `optional` payload is no loss.
HOOK = f"""# Passes an agent's hook to its session, and does nothing outside one.
case $CULLY_SESSION in "" | */*) exit 0 ;; esac
exec 2>/dev/null
run=$home/run/$CULLY_SESSION
{_OFFER}
send() {{
    IFS= read -r python <"$run/python" {USES_SESSION_FILES}
        python=$interpreter client=$package/cully/capture/hook_client.py
    exec "$python" -I -S "$client" "$1" "$home" "$request"
}}
(
    [ "$1" != generic ] && [ -d "$run/slots" ] && can_offer || send "$1"
    payload=$(/bin/cat) || exit
    offer "$run" "$1 $2"
    case $? in
        0) exit 0 ;;
        1) printf %s "$payload" | send "$1" ;;
        *) umask 077; [ "$2" = optional ] || true >"$run/lost" ;;
    esac
) && exit
umask 077
[ "$2" = optional ] || true >"$run/lost"
exit 0
"""

# For `cully setup --always`. Inside a running session it stands down, or relays to that session's hook.
# A shared server may have inherited the id of one that is over.
# A shell cannot read JSON, so it guesses the session by its `hint`, and a recorder refuses a wrong guess.
ALWAYS = f"""# Passes an agent's hook to its conversation's recorder, which it starts if need be.
exec 2>/dev/null
if [ -n "$CULLY_SESSION" ] && [ -d "$home/run/$CULLY_SESSION" -o -d "$CULLY_HOME/run/$CULLY_SESSION" ]; then
    case " $* " in *" shadowed "*) ;; *" relay "*) "$home/bin/hook" "$1"; exit 0 ;; *) exit 0 ;; esac
fi
case $CULLY_ALWAYS in 0 | [Ff][Aa][Ll][Ss][Ee] | [Nn][Oo] | [Oo][Ff][Ff]) exit 0 ;; esac
{_OFFER}
send() {{
    exec "$interpreter" -I -S -c 'import sys; sys.path.append(sys.argv[1])
from cully.capture.conversation_client import main; main()' \\
        "$package" "$home" "$installed" "$PPID" "$@" "request=$request"
}}
(
    case " $* " in *" end "*) send "$@" ;; esac
    can_offer || send "$@"
    payload=$(/bin/cat) || exit
    for file in "$home"/run/*/hint; do
        read -r agent hint <"$file" && [ "$agent" = "$1" ] || continue
        case $payload in *"$hint\\""*) offer "${{file%/hint}}" "$1" && exit; break ;; esac
    done
    printf %s "$payload" | send "$@"
) && exit
umask 077
mkdir -p "$home/lost" && true >"$home/lost/unknown"
exit 0
"""

# -P keeps the project's own files from shadowing Cully's modules.
MCP = """# Serves Cully's memory to an agent.
CULLY_HOME=$home exec "$installed" -P -m cully mcp
"""


def script(body: str, **places: str) -> bytes:
    """`places` become its variables."""
    variables = "".join(f"{name}={shlex.quote(place)}\n" for name, place in places.items())
    return f"#!/bin/sh\n# Written by Cully.\n{variables}{body}".encode(errors="surrogateescape")
