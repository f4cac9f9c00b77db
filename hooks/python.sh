# Sourced by the launchers. Sets $python to a real Python 3.9 or later, or to nothing.
# The answer is kept on disk, because a pyenv shim takes ten times as long as the interpreter.
case ${BACKTRAIL_HOME:-} in "~/"*) export BACKTRAIL_HOME="$HOME/${BACKTRAIL_HOME#??}" ;; esac
state=${BACKTRAIL_HOME:-$HOME/.backtrail}/state
python=
[ -r "$state/python" ] && IFS= read -r python <"$state/python"
if [ ! -x "$python" ]; then
    for name in python3 /usr/bin/python3 /opt/homebrew/bin/python3 /usr/local/bin/python3 \
        python3.14 python3.13 python3.12 python3.11; do
        python=$("$name" -I -S -c 'import os, sys
sys.exit(1) if sys.version_info < (3, 9) else print(os.path.realpath(sys.executable))' \
            </dev/null 2>/dev/null) && break
        python=
    done
    # A folder that is not there yet is left for Python to create, with the right mode.
    if [ -n "$python" ] && [ -d "$state" ]; then
        (umask 077 && printf '%s\n' "$python" >"$state/python") 2>/dev/null
    fi
fi
