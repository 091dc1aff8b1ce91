#!/bin/sh
# Runs a command that reloads Mosquitto whenever its logins change: follow-logins.sh DIR COMMAND...
# It compares contents, so it misses no change, and needs no privilege for the service.
folder=$1
shift
loaded=
while sleep 1; do
    written=$(cksum "$folder/passwords" "$folder/acl" 2>/dev/null)
    if [ "$written" != "$loaded" ] && "$@"; then
        loaded=$written
    fi
done
