#!/bin/sh
# Makes .venv, with what a build needs and a kernel compiler for each device that lacks one.
set -eu
python=$1

missing() {
    echo "Headrace needs $1. On Debian and Ubuntu: sudo apt-get install $2" >&2
    exit 1
}

command -v "$python" >/dev/null || missing "Python 3.10 or later" python3
command -v "${CC:-cc}" >/dev/null || missing "a C compiler" build-essential
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' || missing "Python 3.10 or later" python3
"$python" -c 'import ensurepip' 2>/dev/null || missing "Python's venv module" python3-venv
"$python" -c 'import os, sys, sysconfig; sys.exit(not os.path.exists(sysconfig.get_path("include") + "/Python.h"))' ||
    missing "Python's headers" python3-dev

[ -x .venv/bin/python ] || "$python" -m venv .venv
set -- --requirement tools/requirements-build.txt
clang_version=$(clang -dumpversion 2>/dev/null | cut -d. -f1)
[ "${clang_version:-0}" -ge 14 ] || set -- "$@" ziglang
if ! command -v nvcc >/dev/null; then
    case $(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p') in
    12) set -- "$@" nvidia-cuda-nvrtc-cu12 nvidia-nvjitlink-cu12 nvidia-cuda-runtime-cu12 \
            nvidia-cuda-cccl-cu12 nvidia-cuda-nvcc-cu12 ;;
    1[3-9]) set -- "$@" 'nvidia-cuda-nvrtc==13.*' 'nvidia-nvjitlink==13.*' 'nvidia-cuda-crt==13.*' ;;
    esac
fi
echo "Installing the build tools into .venv"
.venv/bin/python -m pip install --quiet "$@"
