# Sourced after common.sh by the scripts that test the Python package, always as a user gets it: installed.

# install_wick FOLDER PYTHON REQUIREMENT: makes a new environment with Wick and pytest, and nothing of the checkout.
install_wick() {
  "$2" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement bindings/python/tests/requirements.txt "$3"
}

# run_pytest FOLDER TESTS: ends with "N passed, N failed".
run_pytest() {
  local status=0
  env -u PYTHONPATH -u WICK_LIBRARY "$1/bin/pytest" -q -rfEp "bindings/python/tests/$2" >"$scratch/pytest" || status=$?
  grep -v '^PASSED ' "$scratch/pytest"
  echo "$(grep -c '^PASSED ' "$scratch/pytest") passed, $(grep -cE '^(FAILED|ERROR) ' "$scratch/pytest") failed"
  return $status
}
