# Sourced by each command in hooks.json, with $hooks as this folder and $1 as a script's name.
# It always ends with status 0: status 2 would discard the user's prompt.
# While Backtrail is disabled, only the prompt's hook runs, to mark the turn for imports.
case ${BACKTRAIL_DISABLE:-0} in
0 | false | no | off) unset BACKTRAIL_DISABLE ;;
*) [ "$1" = user_prompt ] || exit 0 ;;
esac
# Before a call, $2 is "before". That hook has nothing to do unless a lesson is enforced.
if [ "${2:-}" = before ]; then
    data=${BACKTRAIL_HOME:-$HOME/.backtrail}
    case $data in "~/"*) data=$HOME/${data#??} ;; esac
    [ -e "$data/state/enforced" ] || exit 0
fi
[ -r "$hooks/python.sh" ] && [ -r "$hooks/$1.py" ] || exit 0
. "$hooks/python.sh"
if [ -n "$python" ]; then
    "$python" -I -S "$hooks/$1.py" ${2:+"$2"}
elif [ "$1" = session_start ]; then
    echo '{"systemMessage": "Backtrail: nothing is being recorded, because no Python was found. Install Python 3.11 to 3.14."}'
fi
exit 0
