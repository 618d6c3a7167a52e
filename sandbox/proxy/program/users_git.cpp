#include "users_git.h"

#include <fcntl.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <map>

#include "base/io.h"
#include "base/text.h"
#include "policy/options.h"
#include "sandbox/proxy/formats/git.h"

namespace cordon::proxy {
namespace {

using Settings = std::map<std::string, std::string>;

/// Such as "ssh -i ~/.ssh/work -o IdentitiesOnly=yes".
bool only_picks_a_key(std::string_view command) {
  auto words = split(command, ' ');
  std::erase(words, "");
  const auto is_in_path = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("~/._-@+").contains(static_cast<char>(c));
  };
  for (size_t i = 1; i < words.size(); i += 2) {
    std::string_view value = i + 1 < words.size() ? words[i + 1] : "";
    if (value.size() > 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0])
      value = value.substr(1, value.size() - 2);
    const bool is_key = words[i] == "-i" && !value.empty() && std::ranges::all_of(value, is_in_path);
    if (!is_key && !(words[i] == "-o" && value == "IdentitiesOnly=yes") &&
        !(words[i] == "-F" && value == "/dev/null"))
      return false;
  }
  return !words.empty() && words[0] == "ssh";
}

/// A daemon that was taken over can write the repository's own, so those name no program here.
Result<Settings> read_settings(const Plan& plan) {
  const auto listing =
      plan.account.run({.argv = {"git", "-C", plan.workspace, "config", "--list", "--show-scope", "-z"}});
  if (!listing) return fail(Code::git_error, "cannot read Git's configuration: {}", listing.error().message);
  Settings settings;
  const auto fields = split(*listing, '\0');
  for (size_t i = 0; i + 1 < fields.size(); i += 2) {
    const std::string_view key = fields[i + 1].substr(0, fields[i + 1].find('\n'));
    const std::string_view value = fields[i + 1].substr(std::min(key.size() + 1, fields[i + 1].size()));
    if (policy::listed("system global", fields[i]) ||
        policy::listed("user.name user.email user.signingkey gpg.format", key) ||
        (key == "core.sshcommand" && only_picks_a_key(value)))
      settings[std::string(key)] = value;
  }
  return settings;
}

std::string first_of(std::initializer_list<std::string> choices) {
  const auto* const found = std::ranges::find_if_not(choices, &std::string::empty);
  return found == choices.end() ? "" : *found;
}

std::string with_home(const std::string& path, const Account& account) {
  return path.starts_with("~/") ? account.home + path.substr(1) : path;
}

Result<> write_new_file(const std::string& path, std::string_view text) {
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return fail_errno("cannot create {}", path);
  return write_all(file.get(), text);
}

/// With files, as git does it, since other signers take the place of ssh-keygen.
Result<std::string> sign_by_ssh(const Plan& plan, Settings& settings, const std::string& object,
                                const std::string& folder) {
  std::string key = settings["user.signingkey"];
  if (key.empty() && !settings["gpg.ssh.defaultkeycommand"].empty()) {
    key = TRY(plan.account.run({.argv = {"/bin/sh", "-c", settings["gpg.ssh.defaultkeycommand"]}}));
    key.resize(std::min(key.find('\n'), key.size()));
  }
  if (key.empty()) return fail(Code::git_error, "user.signingKey is not set");
  if (key.starts_with("key::") || key.starts_with("ssh-")) {
    TRY(write_new_file(folder + "/key.pub", key.substr(key.starts_with("key::") ? 5 : 0)));
    key = folder + "/key.pub";
  }
  TRY(write_new_file(folder + "/object", object));
  const std::string program = with_home(first_of({settings["gpg.ssh.program"], "ssh-keygen"}), plan.account);
  TRY(plan.account.run({.argv = {program, "-Y", "sign", "-n", "git", "-f", with_home(key, plan.account),
                                 folder + "/object"}}));
  return read_file_at(AT_FDCWD, folder + "/object.sig", mib);
}

}  // namespace

Result<Invocation> ssh_invocation(const Plan& plan, const Errand& errand) {
  const policy::SshRemote& remote = errand.remote;
  if (!remote.is_well_formed()) return fail(Code::invalid_argument, "the remote's address is malformed");
  Settings settings = TRY(read_settings(plan));
  Variables variables = plan.account.variables;
  const std::string command =
      first_of({variables["GIT_SSH_COMMAND"], settings["core.sshcommand"], R"("${GIT_SSH:-ssh}")"});
  Invocation ssh{{"/bin/sh", "-c", command + R"( "$@")", "ssh"},
                 {{"GIT_PROTOCOL", errand.wants_protocol_2 ? "version=2" : ""}}};
  for (const char* option :
       {"BatchMode=yes", "StrictHostKeyChecking=yes", "ConnectTimeout=30", "ForwardAgent=no", "ForwardX11=no",
        "ClearAllForwardings=yes", "PermitLocalCommand=no", "RequestTTY=no", "SendEnv=GIT_PROTOCOL"})
    ssh.argv.insert(ssh.argv.end(), {"-o", option});
  if (remote.server.port != 0) ssh.argv.insert(ssh.argv.end(), {"-p", std::to_string(remote.server.port)});
  ssh.argv.push_back((remote.user.empty() ? "" : remote.user + "@") + remote.server.host);
  ssh.argv.push_back(fmt::format("git-{}-pack '{}'", errand.is_push ? "receive" : "upload", remote.path));
  return ssh;
}

Result<std::string> sign_object(const Plan& plan, const std::string& object) {
  if (!is_git_object(object)) return fail(Code::permission_denied, "only a commit or a tag can be signed");
  Settings settings = TRY(read_settings(plan));
  if (!settings.contains("user.signingkey") && !settings.contains("commit.gpgsign") &&
      !settings.contains("tag.gpgsign") && !settings.contains("gpg.ssh.defaultkeycommand"))
    return fail(Code::permission_denied, "their Git is not set up to sign");
  const std::string format = first_of({settings["gpg.format"], "openpgp"});
  if (format == "ssh") {
    std::string folder = "/tmp/cordon-signing-XXXXXX";
    if (::mkdtemp(folder.data()) == nullptr) return fail_errno("cannot create a folder in /tmp");
    auto signature = sign_by_ssh(plan, settings, object, folder);
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
    return signature;
  }
  const std::string program =
      format == "x509" ? first_of({settings["gpg.x509.program"], "gpgsm"})
                       : first_of({settings["gpg.openpgp.program"], settings["gpg.program"], "gpg"});
  const std::string key =
      first_of({settings["user.signingkey"], settings["user.name"] + " <" + settings["user.email"] + ">"});
  return plan.account.run({.argv = {with_home(program, plan.account), "--status-fd=2", "-bsau", key}},
                          object);
}

}  // namespace cordon::proxy
