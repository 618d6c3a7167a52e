#!/bin/bash
# The guest's first process. It installs the .deb and uses it.
# shellcheck source=tests/guest/installed.sh
source /guest/installed.sh

runs 'the .deb installs' 0 'Setting up cordon' dpkg --install /guest/cordon_*.deb
runs 'doctor' 0 daemon_seccomp as_ada cordon doctor
runs 'a command runs on arm64' 0 aarch64 as_ada cordon run -- uname -m
expect_work 'the .deb' full as_ada cordon
runs 'the embedded git shim answers' 0 main as_ada cordon run -- git branch --show-current
