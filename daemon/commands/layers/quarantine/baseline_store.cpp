#include "commands/layers/quarantine/baseline_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <limits>
#include <tuple>

#include "base/crypto.h"
#include "base/file_lock.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "workspace/tree/entry.h"

// The file `state` is one line: "cordon-quarantine VERSION open|done DIGEST". The baseline is in a file named
// by its SHA-256, with a line for each item. The version covers both.
namespace cordon::quarantine {
namespace {

constexpr int store_version = 2;
constexpr std::string_view store_magic = "cordon-quarantine";

}  // namespace

std::unexpected<Error> BaselineStore::damaged() const {
  return fail(Code::internal_error,
              "{} is damaged. Look over the repository's configuration and hooks, then delete that folder",
              folder_);
}

Result<> BaselineStore::open_state() {
  struct stat status{};
  // Someone may have deleted the folder, as damaged() advises.
  if (state_ && ::fstat(state_.get(), &status) == 0 && status.st_nlink > 0) return {};
  stored_.reset();
  digest_.clear();
  state_ = TRY(open_lock_file(join_path(folder_, "state")));
  return {};
}

Result<> BaselineStore::write_state(bool open, const std::string& digest) {
  const std::string line =
      fmt::format("{} {} {} {}\n", store_magic, store_version, open ? "open" : "done", digest);
  if (::pwrite(state_.get(), line.data(), line.size(), 0) != std::ssize(line))
    return fail_errno("cannot write to {}", folder_);
  digest_ = digest;
  return {};
}

Result<> BaselineStore::open(const std::shared_ptr<const Items>& items) {
  const std::string previous = digest_;
  TRY(open_state());
  if (items == stored_) return write_state(true, digest_);
  std::string text;
  for (const auto& [path, item] : *items) text += encode_item(path, item);
  const std::string digest = sha256_hex(text);
  const Fd folder(::open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!path_exists(join_path(folder_, digest)))
    TRY(replace_file(folder.get(), digest, text, S_IRUSR | S_IWUSR));
  TRY(write_state(true, digest));
  if (digest != previous && !previous.empty()) ::unlinkat(folder.get(), previous.c_str(), 0);
  stored_ = items;
  return {};
}

Result<> BaselineStore::close() {
  TRY(open_state());
  return digest_.empty() ? Result<>() : write_state(false, digest_);
}

void BaselineStore::beat() {
  std::ignore = write_state(true, digest_);
}

Result<std::optional<BaselineStore::Abandoned>> BaselineStore::abandoned() {
  const std::string state = join_path(folder_, "state");
  if (!path_exists(state)) return std::nullopt;
  TRY(open_state());
  const std::string line = TRY(read_file_at(AT_FDCWD, state, kib));
  if (line.empty()) return std::nullopt;
  const std::vector<std::string_view> words = split(trim(line), ' ');
  if (words.size() < 2 || words[0] != store_magic) return damaged();
  if (parse_integer<int>(words[1]).value_or(0) > store_version)
    return fail(Code::internal_error, "{} was written by a newer Cordon. Upgrade this one", folder_);
  if (words.size() != 4 || (words[2] != "open" && words[2] != "done") || words[3].size() != 64 ||
      words[3].contains('/')) {
    return damaged();
  }
  digest_ = words[3];
  if (words[2] == "done") return std::nullopt;

  const auto text = read_file_at(AT_FDCWD, join_path(folder_, digest_), std::numeric_limits<size_t>::max());
  if (!text && text.error().system_error != ENOENT) return std::unexpected(text.error());
  if (!text || sha256_hex(*text) != digest_) return damaged();
  Items items;
  for (const std::string_view encoded : split(*text, '\n')) {
    if (auto item = decode_item(encoded)) items.insert(std::move(*item));
  }
  return Abandoned{std::make_shared<const Items>(std::move(items)), tree::Stamp::at(state).changed_ns};
}

}  // namespace cordon::quarantine
