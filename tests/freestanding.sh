#!/usr/bin/env bash
# Builds the core and the reference engine for Cortex-M, and checks that they ask nothing of a system.
set -euo pipefail
command -v arm-none-eabi-g++ >/dev/null || exit 77
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cp "$1" "$scratch" # xxhash.h alone, without the host's other headers

for cpu in cortex-m4 cortex-m7; do
  arm-none-eabi-g++ -mcpu=$cpu -mthumb -std=c++20 -Os -fno-exceptions -fno-rtti -Wall -Wextra -Werror \
    -Wno-missing-field-initializers -Wno-psabi -Iruntime -Iruntime/abi -Ikernels -I"$scratch" -nostdlib -r -o "$scratch/engine.o" \
    runtime/core/*.cpp kernels/reference/{interpreter,machine}.cpp
  arm-none-eabi-size "$scratch/engine.o"
  arm-none-eabi-nm --undefined-only --demangle "$scratch/engine.o" >"$scratch/needs"
  if grep -vE ' (mem(cpy|move|set|cmp)|__aeabi_[a-z]+)$' "$scratch/needs"; then
    echo "$cpu: the symbols above are not freestanding"
    exit 1
  fi
done
