#!/bin/sh
# Puts cmocka in .deps/cmocka: a copy of the system's, or on Debian and Ubuntu, its packages' files.
# The folder can be taken along to a machine that has no network.
set -eu
target=.deps/cmocka
[ -d $target ] && exit 0
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

root=
if [ ! -e /usr/include/cmocka.h ]; then
    root=$scratch
    (cd "$scratch" && apt-get download libcmocka-dev libcmocka0 && for f in *.deb; do dpkg -x "$f" .; done) \
        >/dev/null 2>&1 || true
fi
library=$(find "$root"/usr/lib* -maxdepth 2 -name 'libcmocka.so*' 2>/dev/null || true)
if [ ! -e "$root/usr/include/cmocka.h" ] || [ -z "$library" ]; then
    echo "The C tests need cmocka. On Debian and Ubuntu: sudo apt-get install libcmocka-dev" >&2
    exit 1
fi
mkdir -p "$scratch/cmocka/include" "$scratch/cmocka/lib" .deps
cp "$root"/usr/include/cmocka*.h "$scratch/cmocka/include"
for file in $library; do cp "$file" "$scratch/cmocka/lib"; done
mv "$scratch/cmocka" $target
