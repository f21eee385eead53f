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

# uv is several times as fast as pip, but does not read pip's settings, and would go around a company's index.
default_installer() {
  if [ -n "${PIP_FLAGS:-}" ] || "$python" -m pip config list | grep -Eq '\.(index-url|no-index|proxy)='; then
    echo pip
  else
    echo uv
  fi
}

echo "[1/3] Creating $venv"
test -x "$python" || "${PYTHON:-python3}" -m venv "$venv"

# pip chooses the build, so that its settings and TORCH_FLAGS can ask for the small CPU one.
echo "[2/3] Installing PyTorch with pip"
# shellcheck disable=SC2086
pip_install --no-deps ${TORCH_FLAGS:-} torch

installer=${INSTALLER:-$(default_installer)}
echo "[3/3] Installing LAFS and its other dependencies with $installer"
case $installer in
  pip)
    pip_install --editable "$requirement"
    ;;
  uv)
    pip_install --quiet uv
    "$python" -m uv pip install --system-certs --python "$python" --constraint "$constraints" \
      --editable "$requirement" || {
      echo "uv failed. If your network needs pip's settings, run make again with INSTALLER=pip." >&2
      exit 1
    }
    ;;
  *)
    echo "INSTALLER must be uv or pip, not '$installer'." >&2
    exit 2
    ;;
esac
