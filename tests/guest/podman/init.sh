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

serve_a_command() {
  local call='"name":"exec_command","arguments":{"cmd":"printenv CORDON_SANDBOX","yield_time_ms":45000}'
  # The daemon cuts a call short when its input ends, so that stays open until the answer has come.
  coproc server { container "$@" cordon; }
  echo '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{'"$call"'}}' >&"${server[1]}"
  head -n 1 <&"${server[0]}"
}

echo ada:100000:65536 | tee /etc/subuid >/etc/subgid
# Unpacking keeps the owner and the mode of these only where root does it.
chown root:root /usr/bin/new{u,g}idmap
chmod u+s /usr/bin/new{u,g}idmap
install -d -o ada -g ada -m 700 /run/user/1000
mount --make-rshared /
mkdir /guest/{dist,context}
mv /guest/cordon.deb /guest/dist/cordon_0_amd64.deb

podman --version
expect 'Podman is rootless, with seccomp' 0 'true true' \
  podman info --format '{{.Host.Security.Rootless}} {{.Host.Security.SECCOMPEnabled}}'
expect 'the base image is imported' 0 sha256: podman import /guest/base.tar localhost/base
expect 'the image is built' 0 'Setting up cordon' podman build --network none -f /guest/Dockerfile -t cordon \
  --build-arg BASE=localhost/base --build-context packages=/guest/dist /guest/context

expect_work 'by default' landlock container cordon
expect 'by default the full tier is refused' 1 'nothing ran' container cordon run --sandbox full -- true
expect_work 'with unmask=ALL' full container --security-opt unmask=ALL --cap-drop ALL cordon
expect 'it serves on stdio' 0 '"stdout":"full\n"' serve_a_command --security-opt unmask=ALL
expect 'the files stay those of the user' 0 ada stat -c %U /home/ada/app/notes
