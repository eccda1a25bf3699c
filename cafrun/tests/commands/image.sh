# shellcheck shell=bash
# What a test script needs to act as an image.

pmi() {
    echo "$1" >&"$PMI_FD"
    read -r reply <&"$PMI_FD"
    export reply
}

barrier() { pmi cmd=barrier_in; }

# Sends one packet of the control protocol: a kind and a code.
notice() {
    local bytes
    printf -v bytes '\\x%02x' "$1" 0 0 0 $(($2 & 255)) $(($2 >> 8 & 255)) $(($2 >> 16 & 255)) $(($2 >> 24 & 255))
    printf %b "$bytes" >&"$CAF_CONTROL_FD"
}

stopping() { notice 1 "$1"; }
failing() { notice 2 0; }
aborting() { notice 3 "$1"; }
unreachable() { notice 7 "$1"; }

# Prints the next notice from the launcher, or nothing once the launcher has gone.
await_notice() {
    local kind rank
    read -r kind rank < <(od -An -tu4 -N8 <&"$CAF_CONTROL_FD")
    case $kind in
    4) echo terminate ;;
    5) echo "stopped $rank" ;;
    6) echo "failed $rank" ;;
    8) echo finished ;;
    esac
}

image() { [ $((PMI_RANK + 1)) = "$1" ]; }
