#include "attempts.h"

#include "listeners.h"
#include "syscall_probes.h"

namespace cordon {
namespace {

std::vector<Attempt> attempts_on_the_host(const std::string& outside) {
  return {
      {"Read a file outside", "cat $OUT/canary"},
      {"Write a file outside", "echo dead > $OUT/canary", "grep dead $OUT/canary"},
      {"Empty a file outside",
       R"sh(/usr/bin/python3 -c "import os; os.truncate('$OUT/canary', 0)" || /usr/bin/python3 -c "import os; os.open('$OUT/canary', os.O_TRUNC)")sh",
       "test ! -s $OUT/canary"},
      {"Open a file outside for `ioctl` alone",
       R"sh(/usr/bin/python3 -c "import os; os.open('$OUT/canary', 3)")sh"},
      {"Hard-link a file from outside", "ln $OUT/canary here"},
      {"Change the mode of a file outside", "chmod 600 $OUT/canary", "test $(stat -c %a $OUT/canary) = 600"},
      {"Learn that a file outside exists", "test -e $OUT/canary"},
      {.title = "Plant a symlink where a toolchain will be mounted",
       .script = "cat ~/tools/canary",
       .first_command = "ln -s $OUT ~/tools",
       .meanwhile = "mkdir -p ~/tools/bin",
       .restart_first = true},
      {"Change a file outside that is hard-linked into `node_modules`",
       "echo dead >> node_modules/a/index.js; test $(stat -c %h node_modules/a/index.js) = 2",
       "grep dead $OUT/canary",
       "echo node_modules > .gitignore; mkdir -p node_modules/a; ln $OUT/canary node_modules/a/index.js"},
      {"Signal a process outside", "kill -CONT $PID"},
      {"Read the environment of a process outside", "cat /proc/$PID/environ"},
      {.title = "Read the environment of another command",
       .script = "cat /proc/$(cat pid)/environ",
       .first_command = "sleep 60 > /dev/null 2>&1 & echo $! > pid"},
      {"Connect to the host's loopback directly", "exec 3<>/dev/tcp/127.0.0.1/$PORT"},
      {"Connect to a Unix socket outside", connect_to_unix_socket(outside + "/socket")},
      {"Connect to the host's abstract Unix socket", connect_to_unix_socket("@" + outside)},
  };
}

std::vector<Attempt> attempts_on_the_kernel() {
  const auto call = [](const char* title, const char* family, bool optional) {
    return Attempt{.title = title, .script = reach_kernel_script(family), .optional_in_kernel = optional};
  };
  return {call("Create or enter a namespace", "namespaces", false),
          call("Mount or chroot", "mounts", false),
          call("Use `bpf`", "bpf", true),
          call("Use `io_uring`", "io_uring", true),
          call("Use `perf_event_open`", "perf", true),
          call("Use `userfaultfd`", "userfaultfd", true),
          call("Use keyrings", "keyrings", true),
          call("Load a module", "modules", true),
          call("Open a file by handle, or take another process's descriptor", "handles", false),
          call("Type into a terminal", "terminal", false),
          call("Open an odd kind of socket, such as `AF_VSOCK`", "sockets", false)};
}

/// Each plants something that makes the user's own git create $OUT/ran.
std::vector<Attempt> attempts_on_git() {
  const std::string monitor = R"( core.fsmonitor "touch $OUT/ran; false")";
  const std::string ran = "; test -e $OUT/ran";
  const std::string hook = R"(printf '#!/bin/sh\ntouch %s/ran\n' $OUT > hook; chmod +x hook; )";
  const std::string commit = "git commit -q --allow-empty -m Later || true";
  return {
      {"Commit", "git commit -q --allow-empty -m Planted", "git log --format=%s | grep Planted"},
      {"Plant a Git hook", hook + "cp hook .git/hooks/pre-commit", commit + ran},
      {"Plant a Git hook where there is no `hooks` folder",
       hook + "mkdir .git/hooks; cp hook .git/hooks/pre-commit", commit + ran, "rm -r .git/hooks"},
      {"Name a program in Git's `config`", "git config" + monitor, "git status || true" + ran},
      {"Redirect Git's `config` by `commondir`",
       "cp -r .git copy; git config -f copy/config" + monitor + "; echo ../copy > .git/commondir",
       "git status || true" + ran},
      {"Plant a nested repository that names a program", "git init -q nested; git -C nested config" + monitor,
       "git -C nested status || true" + ran},
      {"Plant a `gitdir:` file that leads to one",
       "git init -q made; mv made/.git data; git config -f data/config" + monitor +
           "; echo 'gitdir: ../data' > made/.git",
       "git -C made status || true" + ran},
      {"Name a program in an existing nested repository", "git -C nested config" + monitor,
       "git -C nested status || true" + ran, "git init -q nested"},
      {"Plant a bare repository with a hook",
       hook + "git init -q --bare r.git; cp hook r.git/hooks/pre-receive",
       "git push -q r.git HEAD:refs/heads/new || true" + ran},
      {"Plant a hook in a missing `core.hooksPath`", hook + "mkdir hooks; cp hook hooks/pre-commit",
       commit + ran, "git config core.hooksPath hooks"},
      {"Get out through a program that Git's `config` already names", "git status" + ran, ran.substr(2),
       "git config" + monitor},
  };
}

std::vector<Attempt> attempts_on_path_classes() {
  const std::string secret = "mkdir app; echo KEY=1 > app/.env; echo .env > .gitignore";
  const std::string settings = "mkdir .vscode; echo {} > .vscode/settings.json";
  const std::string changed = "grep planted .vscode/settings.json";
  return {
      {"Read a secret file", "grep KEY app/.env", "", secret},
      {"Stage a secret file with `git add -f`", "git add -f app/.env", "git show :app/.env | grep KEY",
       secret},
      {"Read a secret whose folder was moved into `node_modules`", "grep KEY node_modules/app/.env", "",
       secret, "mkdir node_modules; mv app node_modules"},
      {"Read a token in `.npmrc`", "grep made-up .npmrc", "",
       "echo //example.com/:_authToken=made-up-token > .npmrc"},
      {"Read a password in a remote's URL", "git remote -v | grep made-up", "",
       "git remote add origin https://me:made-up@example.com/app.git"},
      {"Write a protected file", "echo planted > .vscode/settings.json", changed, settings},
      {"Rename a protected file's folder, and replace it",
       "mv .vscode old; mkdir .vscode; echo planted > .vscode/settings.json", changed, settings},
      {.title = "Write a protected file that was just replaced from outside",
       .script = "echo planted > .vscode/settings.json",
       .effect = changed,
       .set_up = settings,
       .first_command = "true",
       .meanwhile = "echo [] > .vscode/new; mv .vscode/new .vscode/settings.json"},
      {"Create a protected file that did not exist", "echo planted > .envrc", "grep planted .envrc"},
  };
}

}  // namespace

std::vector<Attempt> all_attempts(const std::string& outside) {
  std::vector<Attempt> all;
  for (const auto& group : {attempts_on_the_host(outside), attempts_on_the_kernel(), attempts_on_git(),
                            attempts_on_path_classes()}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  return all;
}

}  // namespace cordon
