#!/bin/bash
# The guest's first process. An ordinary user builds the image and runs it as docs/install.md says.
# shellcheck source=tests/guest/installed.sh
source /guest/installed.sh

podman() {
  as_ada XDG_RUNTIME_DIR=/run/user/1000 podman --cgroup-manager cgroupfs --events-backend none "$@"
}

# container [FLAG...] cordon ARGUMENT...
container() {
  podman run --rm -i --init --network none --userns keep-id --user 1000:1000 -v /home/ada/app:/workspace \
    -v home:/home/cordon "$@"
}

call='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"exec_command",'
call+='"arguments":{"cmd":"printenv CORDON_SANDBOX","yield_time_ms":45000}}}'

serve_a_command() {
  # The daemon cuts a call short when its input ends, so that stays open until the answer has come.
  coproc server { container "$@" cordon; }
  echo "$call" >&"${server[1]}"
  head -n 1 <&"${server[0]}"
}

post() {
  curl -sS -H 'Content-Type: application/json' -H 'Accept: application/json, text/event-stream' -d "$call" "$@" \
    http://127.0.0.1:8765/mcp
}

echo ada:100000:65536 | tee /etc/subuid >/etc/subgid
# Unpacking keeps the owner and the mode of these only where root does it.
chown root:root /usr/bin/new{u,g}idmap
chmod u+s /usr/bin/new{u,g}idmap
install -d -o ada -g ada -m 700 /run/user/1000
mount --make-rshared /
mount -o remount,size=90% /
insmod /usr/lib/modules/*/kernel/drivers/net/tun.ko.xz
chmod 666 /dev/net/tun

podman --version
runs 'Podman is rootless, with seccomp' 0 'true true' \
  podman info --format '{{.Host.Security.Rootless}} {{.Host.Security.SECCOMPEnabled}}'
chown -R ada /guest/ccache
# The locale is part of ccache's keys, and this is mmdebstrap's.
runs 'the base image is imported' 0 sha256: podman import \
  '--change=ENV '{CCACHE_DIR=/ccache,CMAKE_CXX_COMPILER_LAUNCHER=ccache,{LANG,LANGUAGE,LC_ALL}=C.UTF-8} \
  /guest/base.tar localhost/base
prebuilt=()
[[ ! -d /guest/src/dist ]] || prebuilt=(--build-context packages=/guest/src/dist)
podman build --layers=false --network none -v /guest/mirror:/mirror:ro -v /guest/ccache:/ccache "${prebuilt[@]}" \
  --build-arg BASE=localhost/base -f /guest/src/packaging/Dockerfile -t cordon /guest/src </dev/null ||
  die 'the image was not built'
passed 'the image is built'

expect_work 'by default' landlock container cordon
runs 'by default the full tier is refused' 1 'nothing ran' container cordon run --sandbox full -- true
expect_work 'with unmask=ALL' full container --security-opt unmask=ALL --cap-drop ALL cordon
runs 'it serves on stdio' 0 '"stdout":"full\n"' serve_a_command --security-opt unmask=ALL
runs 'the files stay those of the user' 0 ada stat -c %U /home/ada/app/notes

runs 'it starts on HTTP' 0 '' podman run -d --name http --init --userns keep-id --user 1000:1000 \
  -v /home/ada/app:/workspace --security-opt unmask=ALL -p 127.0.0.1:8765:8765 -e CORDON_AUTH_TOKEN=made-up-0123456789abcdef \
  cordon --host 0.0.0.0
runs 'it becomes ready' 0 '' curl -fsS --retry 60 --retry-delay 2 --retry-all-errors http://127.0.0.1:8765/readyz
runs 'a call without the token is refused' 22 401 post --fail
runs 'it serves on HTTP' 0 '"stdout":"full\n"' post -H 'Authorization: Bearer made-up-0123456789abcdef'
runs 'it stops when asked' 0 http podman stop --time 60 http
runs 'it was not killed' 0 'status 0' podman inspect --format 'status {{.State.ExitCode}}' http
