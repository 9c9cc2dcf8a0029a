#!/bin/sh
# The fake's `claude`. It gives the fake Claude Code, a thread of the test, a process that can be
# started from any shell line and killed: it hands over the call, relays the output and exits as told.
call=$(mktemp -d "$HOME/.fake-claude/XXXXXXXX") || exit
printf '%s\0' "$$" "$(pwd -P)" claude "$@" >"$call/argv"
env -0 >"$call/env"
for word; do
  case $word in
    -p | --print) cat >"$call/stdin" ;;
    --) break ;;
  esac
done
mkfifo "$call/stdout"
echo "$call" >"$HOME/.fake-claude/queue"
cat "$call/stdout"
if [ -f "$call/stderr" ]; then
  cat "$call/stderr" >&2
fi
exit "$(cat "$call/code")"
