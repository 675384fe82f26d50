# Sourced by the other tools: makes .venv unless it is there.
if ! .venv/bin/python -m pip --version >/dev/null 2>&1; then
    python=${PYTHON:-python3}
    if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
        echo "gbp_lite needs Python 3.11 or newer; set PYTHON to one." >&2
        exit 1
    fi
    "$python" -m venv --clear .venv
fi
