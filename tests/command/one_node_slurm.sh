#!/bin/bash
# unshare --net bash one_node_slurm.sh STATE_FOLDER COMMAND...
# Runs a command beside a one-node Slurm cluster that can reach nothing but its own loopback.
set -euo pipefail
state=$1
shift
ip link set lo up
ip addr add 127.0.0.2/8 dev lo # Name look-ups fail without a second address.
sockets=$(mktemp -d) # A socket's path must be short.
chmod 755 "$sockets"

export SLURM_CONF=$state/slurm.conf
cat > "$SLURM_CONF" <<EOF
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket=$sockets/munge
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
StateSaveLocation=$state
SlurmdSpoolDir=$sockets
SlurmctldPidFile=$state/slurmctld.pid
SlurmdPidFile=$state/slurmd.pid
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.log
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=test Nodes=localhost Default=YES State=UP
EOF

trap 'kill $(jobs -p); wait; rm -rf "$sockets"' EXIT
until_true() {
    for _ in $(seq 300); do "$@" && return || sleep 0.2; done
    tail "$state"/*.log >&2
    return 1
}
is_idle() { sinfo -h -o %t 2>/dev/null | grep -qx idle; }
is_empty() { [ -z "$(squeue -h)" ]; }

(umask 077 && head -c 128 /dev/urandom > "$state/key")
munged --foreground --force --key-file="$state/key" --socket="$sockets/munge" \
    --pid-file="$state/munged.pid" --seed-file="$state/seed" &> "$state/munged.log" &
until_true test -S "$sockets/munge"
slurmctld -D &> "$state/slurmctld.log" &
slurmd -D -N localhost &> "$state/slurmd.log" &
until_true is_idle
"$@"
until_true is_empty
