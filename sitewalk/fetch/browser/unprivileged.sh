#!/bin/sh
# Runs $SITEWALK_BROWSER as nobody, since Chromium has no sandbox for root. The browser gets the
# profile folder that Playwright made for it, and none of root's environment.
set -eu
for argument; do
  case $argument in --user-data-dir=*) profile=${argument#*=} ;; esac
done
chown 65534:65534 "$profile"
exec setpriv --reuid=65534 --regid=65534 --clear-groups \
  env -i HOME="$profile" TMPDIR="${profile%/*}" PATH="$PATH" LANG="${LANG-}" ${TZ:+"TZ=$TZ"} \
  "$SITEWALK_BROWSER" "$@"
