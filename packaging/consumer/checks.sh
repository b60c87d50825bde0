# What every kind of install is checked with. Sourced in a copy of this folder.

export INGOT_THREADS=1
awk -f points.awk >points.csv

fail() {
  echo "Failed: $*" >&2
  exit 1
}

# traced COMMAND...: also lists in loaded.txt the libraries that it loads.
traced() {
  rm -f trace.*
  LD_DEBUG=libs LD_DEBUG_OUTPUT=trace "$@"
  sed -n 's/.*calling init: //p' trace.* | xargs -d '\n' realpath | sort -u >loaded.txt
}

# has_plugin PREFIX KIND
has_plugin() { compgen -G "$1/lib*/libingot_$2.so" >/dev/null; }

# expect_plugin PREFIX KIND: if the install has that plugin, the last traced command loaded that very file.
expect_plugin() {
  has_plugin "$@" || return 0
  grep -qxF "$(realpath "$1"/lib*/"libingot_$2.so")" loaded.txt || fail "the $2 plugin in $1 was not loaded"
}

# check_command INGOT PREFIX
check_command() {
  rm -rf by-command by-ranks
  "$1" train points.csv --target side --epochs 20 --out by-command
  [[ $(printf 'x,y\n2,9\n9,2\n' | "$1" predict by-command - | cut -d, -f1 | xargs) == "prediction above below" ]] ||
    fail "$1 predicts wrongly"
  traced "$1" devices
  expect_plugin "$2" opencl
  if has_plugin "$2" mpi; then
    traced mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader -n 2 \
      "$1" train points.csv --target side --epochs 2 --out by-ranks
    expect_plugin "$2" mpi
  fi
}

# configure FOLDER [FLAG...]
configure() { cmake -S . -B "$@" -G Ninja --log-level=WARNING; }

# configure_bare FOLDER [FLAG...]: as on a machine that has only the core's libraries.
configure_bare() { configure "$@" -DCMAKE_DISABLE_FIND_PACKAGE_{ONNX,Protobuf,ICU,ZLIB,PkgConfig}=ON --no-warn-unused-cli; }
