# `sh try_pythons.sh PROGRAM [PYTHON]...` runs the program with each Python in turn, the given ones
# first, and prints what the first to succeed has printed. A hook's PATH may reach few of them.
# Git Bash runs this too, on Windows.
program=$1
shift
for python in "$@" python3 /usr/bin/python3 /opt/homebrew/bin/python3 /usr/local/bin/python3 \
    python3.14 python3.13 python3.12 python3.11 \
    /opt/homebrew/bin/python3.1[0-9] /usr/local/bin/python3.1[0-9] \
    ~/.local/share/uv/python/*/bin/python3 ${WINDIR:+python py}; do
    if printed=$("$python" -I -S -c "$program" </dev/null 2>/dev/null); then
        printf '%s\n' "$printed"
        exit 0
    fi
done
exit 1
