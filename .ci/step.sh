# shellcheck shell=bash
# Sourced by each step: strict mode, the repository as the current folder, and a scratch folder.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target=${CARGO_TARGET_DIR:-$PWD/target}
tools=$target/ci
export PATH=$tools/bin:$tools/venv/bin:$PATH
# Nothing here is rebuilt often enough to repay the disk and time.
export CARGO_INCREMENTAL=0

scratch=$(mktemp -d /tmp/tallygate-ci.XXXXXX)
# The processes to end with the step.
started=()
finish() {
    local pid
    for pid in "${started[@]}"; do
        kill "$pid" || true
        wait "$pid" || true
    done
    rm -rf "$scratch"
}
trap finish EXIT

fail() {
    echo "error: $*" >&2
    exit 1
}

# must_fail TEXT COMMAND...: the command fails, and says TEXT.
must_fail() {
    local text=$1 said
    shift
    if said=$("$@" 2>&1); then fail "$* should have failed"; fi
    [[ $said == *"$text"* ]] || fail "$* failed without saying '$text':"$'\n'"$said"
}

# Runs `tallygate demo --serve` until the step ends, with its client config in $CLIENT_CONFIG.
serve_demo() {
    export CLIENT_CONFIG=$scratch/client.json
    touch "$scratch/demo.out"
    cargo tallygate demo --serve >"$scratch/demo.out" 2>"$scratch/demo.err" &
    started+=($!)
    until grep -qx '}' "$scratch/demo.out"; do
        kill -0 $! || fail "the demo ended:"$'\n'"$(cat "$scratch/demo.err")"
        sleep 0.2
    done
    sed -n '/^{$/,$p' "$scratch/demo.out" >"$CLIENT_CONFIG"
}

# leaves_nothing COMMAND...: the command passes, and none of its processes or databases outlives it.
# Whatever it starts inherits a TMPDIR of its own, which tells those from anyone else's.
leaves_nothing() {
    local folder left
    folder=$(mktemp -d "$scratch/XXX")
    chmod 711 "$scratch"
    chmod 1777 "$folder"
    TMPDIR=$folder "$@" || fail "$* failed"
    for _ in {1..25}; do
        left=$(
            ls -A "$folder"
            grep -lsxzF "TMPDIR=$folder" /proc/[0-9]*/environ || true
            # PostgreSQL overwrites its environment, but works in its folder.
            find /proc/[0-9]*/cwd -maxdepth 0 -lname "$folder/*" 2>/dev/null || true
        )
        [[ $left ]] || return 0
        sleep 0.2
    done
    fail "$* left behind: $left"
}

# demo_works CARGO...: the demo passes, and prints the figures that the README shows.
demo_works() {
    "$@" tallygate demo | tee "$scratch/demo.out" &&
        grep -qF '"unitsSold":165,"totalRevenue":"1245000000.00"' "$scratch/demo.out"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# install_packages NAME...: installs those of Debian's packages that are missing.
install_packages() {
    local name missing=()
    for name; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$name" 2>/dev/null) == installed ]] ||
            missing+=("$name")
    done
    ((${#missing[@]})) || return 0
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes "${missing[@]}"
}

# from_debian SUITE TYPE ARGUMENT...: runs apt-get in a scratch folder, on one suite of the
# machine's own mirror, and leaves the machine's lists alone.
from_debian() {
    local suite=$1 type=$2 folder=$scratch/$1 mirror
    shift 2
    # shellcheck disable=SC2016 # apt expands it.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
    [[ $mirror ]] || fail "apt knows no Debian mirror; run apt-get update"
    mkdir -p "$folder/lists/partial"
    echo "$type $mirror $suite main" >"$folder/sources.list"
    local apt=(apt-get -qq -o "Dir::Etc::SourceList=$folder/sources.list" -o Dir::Etc::SourceParts=-
        -o "Dir::State::Lists=$folder/lists" -o "Dir::Cache=$folder" -o APT::Sandbox::User="$(id -un)")
    "${apt[@]}" update
    (cd "$folder" && "${apt[@]}" "$@")
}

# build_pgbouncer FILE OPTION...: builds Debian 13's PgBouncer for this C library.
build_pgbouncer() {
    local file=$1
    shift
    install_packages libevent-dev libssl-dev make pkgconf
    from_debian trixie deb-src source --download-only pgbouncer
    mkdir "$scratch/pgbouncer"
    tar -xf "$scratch"/trixie/*.orig.tar.gz -C "$scratch/pgbouncer" --strip-components 1
    (cd "$scratch/pgbouncer" && ./configure --without-cares "$@" && make pgbouncer) >/dev/null
    cp "$scratch/pgbouncer/pgbouncer" "$file"
}
