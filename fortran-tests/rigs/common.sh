# shellcheck shell=bash
# What the rigs share. A rig is the first process of private namespaces, so that nothing outlives it.

PATH=$PATH:/usr/sbin:/sbin
# Scratch space, on a file system that only the rig sees.
rig=/run/rig

# Exits with the status that means "this machine cannot make the rig".
cannot() {
    echo "${0##*/} rig: $1" >&2
    exit 77
}

# Checks that each PROGRAM:PACKAGE is installed.
require() {
    local need
    for need; do
        command -v "${need%:*}" >/dev/null || cannot "${need%:*} is missing (install ${need#*:})"
    done
}

# Runs the script again with these arguments inside the namespaces, and returns only there.
isolate() {
    if [ $$ != 1 ] || [ -z "${CAF_RIG_ISOLATED-}" ]; then
        require unshare:util-linux setpriv:util-linux ip:iproute2
        local private=(unshare --net --mount --uts --ipc --pid --kill-child --mount-proc)
        { [ "$EUID" = 0 ] && "${private[@]}" true 2>/dev/null; } || cannot "it needs root, and leave to make namespaces"
        CAF_RIG_ISOLATED=1 exec setpriv --pdeathsig KILL "${private[@]}" "$BASH" "$0" "$@"
    fi
    unset CAF_RIG_ISOLATED "${!SLURM@}"
    # The first process of a namespace ignores the signals that it does not handle.
    trap 'exit 130' INT
    trap 'exit 143' TERM
    mount -t tmpfs rig /run
    mkdir "$rig"
    ip link set lo up
}

# Makes standard input the rig's /etc/hosts.
name_hosts() {
    cat >"$rig/hosts"
    mount --bind "$rig/hosts" /etc/hosts
}

# Waits until a command succeeds. If it never does, shows the daemons' logs and fails.
await() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        if ((SECONDS > deadline)); then
            echo "${0##*/} rig: timed out waiting for: $*" >&2
            tail "$rig"/*.log >&2
            exit 1
        fi
        sleep 0.02
    done
}
