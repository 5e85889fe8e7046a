# Sourced after common.sh by the scripts that test the Python package, always as a user gets it: installed.

# install_wick FOLDER PYTHON REQUIREMENT: makes a new environment with Wick and pytest, and nothing of the checkout.
install_wick() {
  "$2" -m venv "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check --requirement bindings/python/tests/requirements.txt "$3"
}

# install_wick_with_torch FOLDER REQUIREMENT EXTRA: the same, with the packages of an extra.
install_wick_with_torch() {
  local torch
  torch=$(torch_python)
  install_wick "$1" "$torch" "$2"
  "$1/bin/pip" uninstall --quiet --yes setuptools  # It would hide the newer one that PyTorch needs.
  # The environment borrows the pinned PyTorch, which saves installing its 7 GB a second time.
  local packages='import sysconfig; print(sysconfig.get_path("purelib"))'
  "$torch" -c "$packages" >"$("$1/bin/python" -c "$packages")/pytorch.pth"
  # With no index to turn to, this passes only if those are the versions that the extra asks for.
  "$1/bin/pip" install --quiet --disable-pip-version-check --no-index "wick[$3]"
}

# run_pytest FOLDER TESTS: ends with "N passed, N failed".
run_pytest() {
  local status=0
  env -u PYTHONPATH -u WICK_LIBRARY "$1/bin/pytest" -q -rfEp "bindings/python/tests/$2" >"$scratch/pytest" || status=$?
  grep -v '^PASSED ' "$scratch/pytest"
  echo "$(grep -c '^PASSED ' "$scratch/pytest") passed, $(grep -cE '^(FAILED|ERROR) ' "$scratch/pytest") failed"
  return $status
}
