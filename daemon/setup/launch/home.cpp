#include "setup/launch/home.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdio>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>

#include "base/crypto.h"
#include "base/io.h"
#include "base/log.h"
#include "base/path.h"
#include "base/text.h"
#include "history/commit/disk.h"
#include "policy/path_classes.h"
#include "sandbox/proxy/credentials.h"
#include "sandbox/root.h"
#include "setup/launch/cleaning.h"

namespace cordon::launch {
namespace {

constexpr size_t max_copied_bytes = 64 * mib;
constexpr size_t max_settings_bytes = 256 * mib;

/// Replaces whatever file or symlink has that name, in one step.
Result<> replace_in(int folder, const std::string& name, std::string_view bytes, mode_t mode) {
  const std::string draft = ".cordon-" + random_hex(8);
  const Fd file = sandbox::open_beneath(folder, draft, O_WRONLY | O_CREAT | O_EXCL, mode);
  if (!file) return fail_errno("cannot create a file");
  Result<> done = write_all(file.get(), bytes);
  if (done && ::renameat(folder, draft.c_str(), folder, name.c_str()) != 0)
    done = fail_errno("cannot replace it");
  if (!done) ::unlinkat(folder, draft.c_str(), 0);
  return done;
}

}  // namespace

Result<Home> Home::open(const workspace::Workspace& workspace, std::string_view client, Replacements keys) {
  Home home;
  home.keys_ = std::move(keys);
  home.folder_ = workspace.cache_folder() + "/home";
  TRY(make_private_folders(home.folder_));
  home.root_.reset(::open(home.folder_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!home.root_) return fail_errno("cannot open {}", home.folder_);
  // Beside the home, so that the two are deleted together.
  const std::string records = workspace.cache_folder() + "/launched";
  TRY(make_private_folders(records));
  home.lock_ = TRY(FileLock::on_folder(records, {.timeout = no_deadline}));
  home.record_file_ = fmt::format("{}/{}.json", records, client);
  // Without a record everything is brought anew.
  boost::system::error_code error;
  boost::json::value record =
      boost::json::parse(read_file_at(AT_FDCWD, home.record_file_, max_settings_bytes).value_or(""), error,
                         {}, {.max_depth = 256});
  if (record.is_object()) home.before_ = std::move(record.get_object());
  return home;
}

Result<> Home::write(const std::string& path, std::string bytes, mode_t mode) const {
  for (const auto& [key, placeholder] : keys_) bytes = replaced(bytes, key, placeholder);
  const history::Disk disk(root_.get());
  const auto attempt = [&]() -> Result<> {
    std::string made = ".";
    for (const std::string_view name : path_components(parent_path(path))) {
      made = join_path(made, name);
      TRY(disk.make_folder(made, 0700));
    }
    const Fd folder = sandbox::open_beneath(root_.get(), made, O_RDONLY | O_DIRECTORY);
    if (!folder) return fail_errno("cannot open the folder {}", made);
    return replace_in(folder.get(), std::string(base_name(path)), bytes, mode);
  };
  const Result<> written = attempt();
  if (written) return {};
  return fail(written.error().code,
              "Cannot write {}: {}. No symlink is followed there, so remove any on the way.",
              join_path(folder_, path), written.error().message);
}

Result<bool> Home::bring_settings(const std::string& path, const setup::ConfigFormat& format,
                                  const Document& users, const Document& imposed) {
  const Fd file = sandbox::open_beneath(root_.get(), path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  struct stat status{};
  const bool exists = file && ::fstat(file.get(), &status) == 0 && S_ISREG(status.st_mode);
  Document found;
  if (exists) {
    const std::string bytes = TRY(read_all(file.get(), max_settings_bytes));
    auto parsed = parse_document(bytes, format, join_path(folder_, path));
    if (!parsed)
      return fail(parsed.error().code, "{} It is the sandbox's copy. Mend or remove it.",
                  parsed.error().message);
    found = std::move(*parsed);
  }
  Document brought = users;
  impose(brought, imposed);
  const Document last = exists && before_[path].is_object() ? before_[path].get_object() : Document();
  Document wanted = found;
  replay_changes(wanted, last, brought);
  impose(wanted, imposed);
  if (wanted != found) {
    std::string text = TRY(document_text(wanted, format));
    TRY(write(path, std::move(text), 0600));
  }
  now_[path] = brought;
  return brought != last;
}

Result<> Home::bring_file(const std::string& source, const std::string& path, const struct stat& status) {
  const std::string stamp = proxy::stamp_of(source);
  if (text_at(before_, {path}) != stamp || !sandbox::open_beneath(root_.get(), path, O_PATH | O_NOFOLLOW)) {
    auto bytes = read_file_at(AT_FDCWD, source, max_copied_bytes);
    if (!bytes) {
      log::warning("{} is left out: {}.", visible(source), bytes.error().message);
      return {};
    }
    const auto is_secret = [&](const std::string& name) {
      return policy::is_secret_content(policy::secrecy_of(name), *bytes);
    };
    if (is_secret(path) || is_secret(real_path(source).value_or(source))) return {};
    // A plugin's servers and hooks are settings too.
    if (path.ends_with(".json") &&
        (bytes->contains("mcpServers") || bytes->contains("\"command\"") || bytes->contains("\"headers\""))) {
      Result<Document> settings = parse_document(*bytes, setup::json_format, source);
      if (!settings) {
        log::warning("{} It is left out.", settings.error().message);
        return {};
      }
      if (const std::vector<std::string> left_out = remove_secrets(*settings); !left_out.empty()) {
        log::warning("These settings of {} seem to hold secrets, and stay outside the sandbox: {}.", source,
                     join(left_out, ", "));
        *bytes = TRY(document_text(*settings, setup::json_format));
      }
    }
    TRY(write(path, std::move(*bytes), (status.st_mode & S_IXUSR) != 0 ? 0700 : 0600));
  }
  now_[path] = stamp;
  return {};
}

Result<> Home::bring_copy(const UsersClient& user, const std::string& source, const std::string& path) {
  struct stat status{};
  if (policy::is_dot_git(base_name(path)) || !user.is_users(source) || ::stat(source.c_str(), &status) != 0)
    return {};
  if (S_ISREG(status.st_mode)) return bring_file(source, path, status);
  const std::string real = real_path(source).value_or(source);
  if (!S_ISDIR(status.st_mode) || is_within(user.account.home, real) ||
      std::ranges::count(entered_, real) > 0)
    return {};
  const Fd folder(::open(source.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  entered_.push_back(real);
  for (const std::string& name : list_names(folder.get()).value_or(std::vector<std::string>())) {
    // The record is JSON.
    if (is_utf8(name)) TRY(bring_copy(user, join_path(source, name), join_path(path, name)));
  }
  entered_.pop_back();
  return {};
}

Result<> Home::finish() {
  if (now_ == before_) return {};
  const history::Disk disk(root_.get());
  for (const boost::json::key_value_pair& old : before_) {
    if (old.value().is_string() && !now_.contains(old.key())) TRY(disk.remove_file(std::string(old.key())));
  }
  std::string text = boost::json::serialize(now_);
  for (const auto& [key, placeholder] : keys_) text = replaced(text, key, placeholder);
  return replace_in(lock_.fd(), std::string(base_name(record_file_)), text, 0600);
}

}  // namespace cordon::launch
