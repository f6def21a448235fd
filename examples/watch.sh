#!/bin/sh
# Runs a command as a task in the inbox, and exits as the command does:  examples/watch.sh make test

task="job-$(date +%Y%m%d-%H%M%S)-$$"

report() {
    printf '{"version": 1, "event_id": "%s:%s", "task_id": "%s", "type": "task_status", "status": "%s"}' \
        "$task" "$1" "$task" "$1" | aan emit >/dev/null
}

trap 'report cancelled; exit 130' INT TERM
report running
"$@"
code=$?
if [ "$code" -eq 0 ]; then report completed; else report failed; fi
exit "$code"
