#include "workspace/tree/secrets.h"

#include <fcntl.h>

#include <algorithm>

#include <openssl/evp.h>

#include "base/io.h"
#include "base/path.h"
#include "base/shortage.h"
#include "base/text.h"
#include "workspace/files/ignore.h"
#include "workspace/tree/entry.h"

namespace cordon::tree {
namespace {

/// A larger file is not read, and is not compared with the index.
constexpr size_t max_examined_bytes = mib;
constexpr size_t max_remembered_files = 16384;
constexpr size_t max_remembered_indexes = 256;

/// No key or record of a login is that large, but a tool's settings may be.
bool is_secret_when_large(policy::Secrecy secrecy) {
  return secrecy >= policy::Secrecy::if_credential;
}

void add_object_ids(std::string_view bytes, std::vector<std::string>& ids) {
  const std::string object = fmt::format("blob {}{}{}", bytes.size(), '\0', bytes);
  for (const EVP_MD* function : {::EVP_sha1(), ::EVP_sha256()}) {
    std::string id(EVP_MAX_MD_SIZE, '\0');
    unsigned size = 0;
    auto* digest = reinterpret_cast<unsigned char*>(id.data());
    if (::EVP_Digest(object.data(), object.size(), digest, &size, function, nullptr) == 1)
      ids.push_back(id.substr(0, size));
  }
}

}  // namespace

/// Each repository's index, read again when it changes.
struct Secrets::Indexes {
  explicit Indexes(const workspace::Workspace& workspace) : finder(workspace, std::nullopt, notes) {}

  /// Empty where the index does not have `path`, which is absolute.
  std::string_view object_id(const git_data::GitLayout& git, std::string_view path) {
    struct stat status{};
    if (::lstat((git.git_dir + "/index").c_str(), &status) != 0) return {};
    if (known.size() > max_remembered_indexes) known.clear();
    auto& [stamp, repository] = known[git.git_dir];
    if (!repository || stamp != Stamp::of(status)) {
      const ShortageWatch shortage;
      repository = std::make_unique<files::Repository>(finder.workspace(), git, notes);
      repository->index();
      stamp = shortage.check() ? Stamp::of(status) : Stamp();
    }
    return repository->index().object_id(relative_to(path, git.top));
  }

  std::optional<git_data::GitLayout> repository_of(std::string_view path) const {
    for (std::string_view folder = parent_path(path); folder != "."; folder = parent_path(folder)) {
      if (!type_at(finder.workspace().root().fd(), join_path(folder, ".git"))) continue;
      if (auto nested = finder.find_nested(folder)) return nested;
    }
    return finder.workspace().git();
  }

  files::Notes notes;
  files::Repository finder;
  std::map<std::string, std::pair<Stamp, std::unique_ptr<files::Repository>>> known;
};

Secrets::Secrets(const workspace::Workspace& workspace, std::vector<files::Glob> exemptions)
    : workspace_(workspace), exemptions_(std::move(exemptions)) {}

Secrets::~Secrets() = default;

bool Secrets::is_exempt(std::string_view path) const {
  for (; path != "."; path = parent_path(path)) {
    if (std::ranges::any_of(exemptions_, [&](const files::Glob& glob) { return glob.matches(path); }))
      return true;
  }
  return false;
}

Secrets::Content Secrets::examine(policy::Secrecy secrecy, std::string_view bytes) {
  if (bytes.size() > max_examined_bytes) return {secrecy, is_secret_when_large(secrecy)};
  Content content{secrecy, policy::is_secret_content(secrecy, bytes)};
  if (!content.is_secret) return content;
  add_object_ids(bytes, content.object_ids);
  if (!bytes.contains("\r\n")) return content;
  // Git may keep with LF what it checks out with CRLF.
  std::string converted;
  for (size_t at = 0; at < bytes.size(); ++at) {
    if (!bytes.substr(at).starts_with("\r\n")) converted += bytes[at];
  }
  add_object_ids(converted, content.object_ids);
  return content;
}

bool Secrets::judge(const std::string& path, const Content& content) {
  if (!content.is_secret) return false;
  if (!indexes_) indexes_ = std::make_unique<Indexes>(workspace_);
  const auto git = indexes_->repository_of(path);
  return !git || std::ranges::count(content.object_ids,
                                    indexes_->object_id(*git, join_path(workspace_.path(), path))) == 0;
}

bool Secrets::is_secret(const std::string& path, policy::Secrecy secrecy, std::string_view bytes) {
  if (secrecy == policy::Secrecy::none || is_exempt(path)) return false;
  const std::scoped_lock lock(mutex_);
  return judge(path, examine(secrecy, bytes));
}

bool Secrets::is_secret(const std::string& path, policy::Secrecy secrecy, int file) {
  if (secrecy == policy::Secrecy::none || is_exempt(path)) return false;
  struct stat status{};
  if (::fstat(file, &status) != 0 || !S_ISREG(status.st_mode)) return true;
  if (std::cmp_greater(status.st_size, max_examined_bytes)) return is_secret_when_large(secrecy);

  const Stamp stamp = Stamp::of(status);
  const std::scoped_lock lock(mutex_);
  if (const auto known = examined_.find(path);
      known != examined_.end() && known->second.first == stamp && known->second.second.secrecy == secrecy)
    return judge(path, known->second.second);
  // One byte more shows a file that is growing.
  std::string bytes(status.st_size + 1, '\0');
  if (::pread(file, bytes.data(), bytes.size(), 0) != status.st_size) return true;
  bytes.pop_back();
  const Content content = examine(secrecy, bytes);
  if (examined_.size() > max_remembered_files) examined_.clear();
  if (stamp.is_settled()) examined_[path] = {stamp, content};
  return judge(path, content);
}

bool Secrets::is_tracked(const std::string& path) {
  const auto git = workspace_.git();
  const std::scoped_lock lock(mutex_);
  if (!indexes_) indexes_ = std::make_unique<Indexes>(workspace_);
  return git && !indexes_->object_id(*git, join_path(workspace_.path(), path)).empty();
}

}  // namespace cordon::tree
