#!/bin/sh
# Does a lane's row as an agent would: writes a file of the lane's and one of each phase's, ticks the open boxes and commits.
# ~/before/<lane> and ~/after/<lane> are sourced around that, if a test has written them.
set -eu
brief=$(herdlane brief)
plan=$(printf '%s\n' "$brief" | sed -n '1s/.* of //p')
row=$(printf '%s\n' "$brief" | sed -n '1s/^# Lane [^:]*: \(.*\) of .*/\1/p')
tick() {
    for line in $(printf '%s\n' "$brief" | sed -n 's/^- \[ \] line \([0-9]*\):.*/\1/p'); do
        ticked=$(sed "${line}s/\[ \]/[x]/;${line}s/⬜/✅/" "$plan")
        printf '%s\n' "$ticked" >"$plan"
    done
}
save() {
    git add -A
    git commit -qm "Do $row"
}
echo "begin $HERDLANE_LANE $row port $PORT" >>"$HOME/worked"
printf '%s\n' "$brief" >"$HOME/brief-$HERDLANE_LANE"
while [ -e "$HOME/hold/$HERDLANE_LANE" ]; do sleep 0.05; done
# shellcheck source=/dev/null
[ ! -e "$HOME/before/$HERDLANE_LANE" ] || . "$HOME/before/$HERDLANE_LANE"
echo "$row" >>"$HERDLANE_LANE.txt"
for path in $(printf '%s\n' "$brief" | sed -n 's/^Writes: \([^,*]*\).*/\1/p'); do
    case ${path##*/} in *.*) ;; *) path=${path%/}/work ;; esac
    mkdir -p "$(dirname "$path")"
    echo "$row" >>"$path"
done
tick
save
# shellcheck source=/dev/null
[ ! -e "$HOME/after/$HERDLANE_LANE" ] || . "$HOME/after/$HERDLANE_LANE"
echo "end $HERDLANE_LANE $row" >>"$HOME/worked"
