# Sourced by the other scripts. Makes .venv from the lock file when either is new, and puts it on PATH.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

find_python() {
  for candidate in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11 python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
  echo "typeindex needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
  return 2
}

wanted=$(cat "$root/requirements-dev.txt" "$root/pyproject.toml" <(echo "$root") | cksum)
if [ "$(cat "$venv/installed" 2>/dev/null)" != "$wanted" ]; then
  echo "Setting up $venv" >&2
  python=$(find_python)
  "$python" -m venv --clear "$venv"
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$root/requirements-dev.txt" >&2
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps --editable "$root" >&2
  echo "$wanted" > "$venv/installed"
fi
# Without bytecode, each command would spend most of its time compiling.
unset PYTHONDONTWRITEBYTECODE
export PATH=$venv/bin:$PATH
# A scan's child process writes no bytecode, so its modules are compiled here, as an install would.
python -m compileall -q "$root/typeindex/scan/extract"
