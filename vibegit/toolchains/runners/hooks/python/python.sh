#!/bin/sh
# Starts the real Python with the hooks back on PYTHONPATH. It is installed as bin/python and bin/python3.

here=${0%/*}
hooks=${here%/*}
rest=:$PATH:
while [ "${rest#*":$here:"}" != "$rest" ]; do
    rest=${rest%%":$here:"*}:${rest#*":$here:"}
done
rest=${rest#:}
PATH=${rest%:}

case :$PYTHONPATH: in
*":$hooks:"*) ;;
*) export PYTHONPATH="$hooks${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
exec "${0##*/}" "$@"
