#!/usr/bin/env bash
# link.sh tcp [ENGINE] | usb, from the root of the source tree: what the link to a board costs.
set -euo pipefail
bin=$(realpath "${RANVIER_BIN:-build/bin}")
trap 'jobs -p | xargs -r kill' EXIT

# Runs a program as the gadget, and link-bench against it.
over_usb() {
  local mode=$1
  shift
  "$@" >/dev/null 2>&1 &
  "$bin/ranvier-gadget" plug
  sleep 2 # for the host's side to enumerate it
  "$bin/link-bench" "$mode"
  kill $!
  wait $! || true
}

case $1 in
  tcp)
    coproc exec "$bin/ranvier-board" --listen tcp://127.0.0.1:0 --engine "${2:-cpu}" 2>/dev/null
    read -r _ _ device <&"${COPROC[0]}"
    "$bin/link-bench" tcp "$device" "${2:-cpu}"
    ;;
  usb) tests/boards/usb-guest env RANVIER_BIN="$bin" "$0" usb-in-guest ;;
  usb-in-guest)
    "$bin/ranvier-gadget" create
    for _ in 1 2 3; do # in turns, because the speed of an emulated machine drifts
      over_usb usb-raw "$bin/link-bench" usb-discard /run/ranvier-usb
      over_usb usb-upload "$bin/ranvier-board" --listen usb:/run/ranvier-usb --engine ref
    done
    ;;
esac
