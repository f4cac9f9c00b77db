# Sourced by the launchers, with $hooks as this folder.
# Sets $python to a real Python 3.9 or later, or to nothing.
# The answer is kept on disk, because a pyenv shim takes ten times as long as the interpreter.
case ${BACKTRAIL_HOME:-} in "~/"*) export BACKTRAIL_HOME="$HOME/${BACKTRAIL_HOME#??}" ;; esac
state=${BACKTRAIL_HOME:-$HOME/.backtrail}/state
python=
[ -r "$state/python" ] && IFS= read -r python <"$state/python"
if [ ! -x "$python" ]; then
    python=$(/bin/sh "$hooks/try_pythons.sh" 'import os, sys
assert sys.version_info >= (3, 9)
sys.stdout.buffer.write(os.fsencode(os.path.realpath(sys.executable).replace(os.sep, "/")))' 2>/dev/null)
    # A folder that is not there yet is left for Python to create, with the right mode.
    if [ -n "$python" ] && [ -d "$state" ]; then
        (umask 077 && printf '%s\n' "$python" >"$state/python") 2>/dev/null
    fi
fi
