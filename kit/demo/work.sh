#!/bin/sh
# A stand-in for an agent: for each open box of the brief on stdin, write the file, tick the box and commit.
set -eu
plan=docs/plans/shop.md
sed -n 's/^- \[ \] line \([0-9]*\): Write /\1 /p' | while read -r line file; do
    echo "$HERDLANE_LANE, on port $PORT, writes $file"
    sleep 0.4
    mkdir -p "$(dirname "$file")"
    echo "by $HERDLANE_LANE" >"$file"
    ticked=$(sed "${line}s/\[ \]/[x]/" "$plan")
    printf '%s\n' "$ticked" >"$plan"
    git add -A
    git commit -qm "Write $file"
done
