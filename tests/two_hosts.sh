#!/bin/bash
# Runs tests/python/test_ranks.py over TCP, between two network namespaces that stand in for hosts.
#
#     sudo tests/two_hosts.sh build/venv/bin/python [PYTEST FLAG...]
#
# The namespaces are linked to each other and to nothing else, and are gone when it ends.
set -euo pipefail
readonly NEAR=192.0.2.1 FAR=192.0.2.2

case ${1-} in
  "$FAR")  # mpirun calls this in place of ssh
    shift
    exec ip netns exec far unshare --uts sh -c "hostname far; $*"
    ;;
  --inside) shift ;;
  *) exec unshare --net --mount --uts "$(realpath "$0")" --inside "${1:?give the Python to test with}" "${@:2}" ;;
esac

hostname near
mount -t tmpfs none /run  # where `ip netns` keeps its names
ip netns add far
ip link add wire type veth peer name wire netns far
ip address add "$NEAR/24" dev wire
ip -n far address add "$FAR/24" dev wire
for device in lo wire; do
  ip link set "$device" up
  ip -n far link set "$device" up
done

export INGOT_TEST_MPIRUN="mpirun --host $NEAR,$FAR --map-by node --mca plm_rsh_agent $0 --mca mpi_yield_when_idle 1
  --mca pml ob1 --mca btl self,tcp --mca btl_tcp_if_include wire -x PYTHONPATH -x INGOT_THREADS"
"$1" -m pytest --quiet "$(dirname "$0")/python/test_ranks.py" "${@:2}"
ip -statistics link show wire
