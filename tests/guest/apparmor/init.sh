#!/bin/bash
# The guest's first process. Only Ubuntu's kernel restricts the user namespaces of unconfined programs, so the user
# here runs under profiles that do the same.
# shellcheck source=tests/guest/installed.sh
source /guest/installed.sh

# stand_in NAME RULE: loads a profile that allows ordinary work and that rule, but no capability. A program with a
# profile of its own changes to that.
stand_in() {
  apparmor_parser --add <<END
abi <abi/4.0>,
profile $1 flags=(attach_disconnected) {
  network, signal, unix, ptrace, mount, umount, pivot_root,
  /{,**} rwlkm,
  /** pix,
  $2
}
END
}

under() {
  as_ada aa-exec --profile "$1" -- "${@:2}"
}

mount -t securityfs securityfs /sys/kernel/security
runs 'AppArmor is on' 0 Yes aa-enabled
# Ubuntu 23.10 denies the namespace. 24.04 allows it, and denies its capabilities.
stand_in no_namespaces ''
stand_in no_capabilities userns,
stand_ins=(no_namespaces no_capabilities)
runs 'an unconfined user mounts in a user namespace' 0 '' as_ada unshare --user --map-root-user --mount true
for profile in "${stand_ins[@]}"; do
  runs "$profile: that is denied" 1 'unshare: ' under "$profile" unshare --user --map-root-user --mount true
done

dpkg-deb --extract /guest/cordon_*.deb /opt
for profile in "${stand_ins[@]}"; do
  runs "$profile: without its profile Cordon runs nothing" 1 'nothing ran' \
    under "$profile" /opt/usr/bin/cordon run -- true
  runs "$profile: it can fall back" 0 landlock \
    under "$profile" /opt/usr/bin/cordon run --sandbox auto -- printenv CORDON_SANDBOX
done

runs 'the .deb installs' 0 'Setting up cordon' dpkg --install /guest/cordon_*.deb
runs 'it has loaded its profile' 0 'cordon-sandbox (unconfined)' cat /sys/kernel/security/apparmor/profiles
for profile in "${stand_ins[@]}"; do
  expect_work "$profile" full under "$profile" cordon
  runs "$profile: doctor" 0 user_namespace under "$profile" cordon doctor
done
# As in the systemd unit.
runs 'the profile attaches under no_new_privs' 0 'cordon-sandbox (unconfined)' \
  as_ada setpriv --no-new-privs cordon run -- cat /proc/self/attr/current
runs 'the profile does not cover a copy' 1 'nothing ran' under no_capabilities /opt/usr/bin/cordon run -- true

runs 'the .deb is removed' 0 'Removing cordon' dpkg --purge cordon
runs 'it has unloaded its profile' 1 '' grep cordon /sys/kernel/security/apparmor/profiles

# The steps of docs/install.md.
/opt/usr/bin/cordon generate apparmor >/etc/apparmor.d/cordon-sandbox
apparmor_parser -r /etc/apparmor.d/cordon-sandbox
expect_work 'a generated profile' full under no_capabilities /opt/usr/bin/cordon
