#!/bin/bash
# The guest's first process. It becomes systemd, with four units and none of the host's: the journal and its
# socket, an ordinary user's manager, and that user's session.
set -euo pipefail
export PATH=/usr/sbin:/usr/bin

# The host's /etc and /usr are read-only, so these cover parts of them.
cover() {
  cat >"/guest/${1##*/}"
  mount --bind "/guest/${1##*/}" "$1"
}
printf '%s\n' root:x:0:0::/root:/bin/bash ada:x:1000:1000::/home/ada:/bin/bash | cover /etc/passwd
printf '%s\n' root:x:0: ada:x:1000: | cover /etc/group
tr -d - </proc/sys/kernel/random/uuid | cover /etc/machine-id
mount -t tmpfs -o mode=755 none /etc/systemd
mount -t tmpfs -o mode=755 none /usr/local
mount -t tmpfs -o mode=755 none /run
mkdir -p /usr/local/{bin,lib/systemd/user} /guest/{units,generators} /var/log/journal
ln -s "$(</guest/build)/cordon" /usr/local/bin/cordon
cp /guest/cordon@.{service,socket} /usr/local/lib/systemd/user
install -d -o ada -g ada -m 700 /home/ada /run/user/1000

unit() {
  { printf '[Unit]\nDefaultDependencies=no\n' && cat; } >"/guest/units/$1"
}
unit systemd-journald.socket <<'END'
[Socket]
ListenStream=/run/systemd/journal/stdout
ListenDatagram=/run/systemd/journal/socket
PassCredentials=yes
END
unit systemd-journald.service <<'END'
Requires=systemd-journald.socket
After=systemd-journald.socket
[Service]
Type=notify
ExecStartPre=touch /run/systemd/journal/flushed
ExecStart=/lib/systemd/systemd-journald
StandardOutput=null
TimeoutSec=infinity
END
unit user@1000.service <<'END'
Requires=systemd-journald.service
After=systemd-journald.service
[Service]
Type=notify
User=ada
Slice=user-1000.slice
Environment=XDG_RUNTIME_DIR=/run/user/1000
ExecStart=/lib/systemd/systemd --user
Delegate=pids memory cpu
TimeoutSec=infinity
END
unit session.service <<'END'
Wants=user@1000.service
After=user@1000.service
[Service]
Type=oneshot
User=ada
Environment=XDG_RUNTIME_DIR=/run/user/1000 LANG=C.UTF-8
ExecStart=bash /guest/session.sh
StandardOutput=tty
# Setting the terminal's modes waits until its output has drained.
ExecStopPost=+sh -c 'stty sane </dev/console; /guest/busybox poweroff -f'
END

echo "guest: Linux $(uname -r), $(/lib/systemd/systemd --version | head -n 1)"
SYSTEMD_UNIT_PATH=/guest/units SYSTEMD_GENERATOR_PATH=/guest/generators SYSTEMD_COLORS=0 \
  exec /lib/systemd/systemd --unit=session.service --show-status=error
