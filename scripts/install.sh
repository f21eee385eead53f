#!/bin/sh
# Usage: scripts/install.sh VENV CONSTRAINTS REQUIREMENT
# Installs this checkout into a virtual environment, which it creates if need be. The Makefile calls it.
set -eu
venv=$1
constraints=$2
requirement=$3
python=$venv/bin/python

# Most installed modules are never imported, so none is compiled here.
pip_install() {
  # shellcheck disable=SC2086  # PIP_FLAGS holds several words.
  "$python" -m pip install --no-compile --constraint "$constraints" ${PIP_FLAGS:-} "$@"
}

# uv is several times as fast as pip, but ignores pip's settings, such as a company's own index.
can_use_uv() {
  [ -z "${PIP_FLAGS:-}" ] && ! "$python" -m pip config list | grep -Eq '\.(index-url|no-index)='
}

uv_install() {
  pip_install --quiet uv && "$python" -m uv pip install --python "$python" --constraint "$constraints" "$@"
}

echo "[1/3] Creating $venv"
test -x "$python" || "${PYTHON:-python3}" -m venv "$venv"

# pip chooses the build, so that its settings and TORCH_FLAGS can ask for the small CPU one.
echo "[2/3] Installing PyTorch"
# shellcheck disable=SC2086
pip_install --no-deps ${TORCH_FLAGS:-} torch

echo "[3/3] Installing LAFS and its other dependencies"
if can_use_uv; then
  uv_install --editable "$requirement" && exit
  echo "uv failed, so pip is tried."
fi
pip_install --editable "$requirement"
