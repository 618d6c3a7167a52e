#include "commands/layers/quarantine/baseline_store.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <limits>

#include "base/crypto.h"
#include "base/io.h"
#include "base/path.h"
#include "base/text.h"

// The file `state` is one line: "cordon-quarantine VERSION open|done DIGEST". The baseline is in a file named
// by its SHA-256, with a line for each item: role, kind, mode, linked, then path, content and destination in
// base64. The version covers both.
namespace cordon::quarantine {
namespace {

constexpr int store_version = 1;
constexpr std::string_view store_magic = "cordon-quarantine";
/// Bytes of `state` that are locked: the first by lock(), alone, and the second by hold(), shared.
constexpr off_t turn_byte = 0;
constexpr off_t commands_byte = 1;

std::string encode_items(const Items& items) {
  std::string text;
  for (const auto& [path, item] : items) {
    text += fmt::format("{} {} {} {:d} {} {} {}\n", static_cast<int>(item.role), static_cast<int>(item.kind),
                        item.mode, item.linked, to_base64(path), to_base64(item.content),
                        to_base64(item.destination));
  }
  return text;
}

/// For text that matches its digest.
Items decode_items(std::string_view text) {
  Items items;
  for (const std::string_view line : split(text, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    if (fields.size() != 7) continue;
    const auto number = [&](size_t at) { return parse_integer<mode_t>(fields[at]).value_or(0); };
    const auto bytes = [&](size_t at) { return from_base64(fields[at]).value_or(""); };
    items[bytes(4)] = {static_cast<Item::Role>(number(0)),
                       static_cast<Item::Kind>(number(1)),
                       number(2),
                       number(3) != 0,
                       bytes(5),
                       bytes(6)};
  }
  return items;
}

}  // namespace

bool BaselineStore::exists() const {
  return path_exists(join_path(folder_, "state"));
}

Result<FileLock> BaselineStore::lock() {
  struct stat status{};
  // Someone may have deleted the folder, as damaged() advises.
  if (!state_ || ::fstat(state_.get(), &status) != 0 || status.st_nlink == 0) {
    held_ = {};
    state_ = TRY(open_lock_file(join_path(folder_, "state")));
  }
  FileLock lock = TRY(FileLock::borrowing(state_.get(), folder_, {.byte = turn_byte}));
  TRY(read_state());
  return lock;
}

std::unexpected<Error> BaselineStore::damaged() const {
  return fail(Code::internal_error,
              "{} is damaged. Look over the repository's configuration and hooks, then delete that folder",
              folder_);
}

Result<> BaselineStore::read_state() {
  std::array<char, 256> line{};
  const ssize_t size = ::pread(state_.get(), line.data(), line.size(), 0);
  if (size < 0) return fail_errno("cannot read {}", folder_);
  is_open_ = false;
  digest_.clear();
  if (size == 0) return {};
  const std::vector<std::string_view> words = split(trim({line.data(), static_cast<size_t>(size)}), ' ');
  if (words.size() < 2 || words[0] != store_magic) return damaged();
  if (parse_integer<int>(words[1]).value_or(0) > store_version)
    return fail(Code::internal_error, "{} was written by a newer Cordon. Upgrade this one", folder_);
  if (words.size() != 4 || (words[2] != "open" && words[2] != "done") || words[3].size() != 64 ||
      words[3].contains('/')) {
    return damaged();
  }
  is_open_ = words[2] == "open";
  digest_ = words[3];
  return {};
}

Result<> BaselineStore::write_state(bool open, const std::string& digest) {
  const std::string line =
      fmt::format("{} {} {} {}\n", store_magic, store_version, open ? "open" : "done", digest);
  if (::pwrite(state_.get(), line.data(), line.size(), 0) != std::ssize(line))
    return fail_errno("cannot write to {}", folder_);
  is_open_ = open;
  digest_ = digest;
  return {};
}

Result<> BaselineStore::open(const std::shared_ptr<const Items>& items) {
  if (items == cached_ && cached_digest_ == digest_) return write_state(true, cached_digest_);
  const std::string text = encode_items(*items);
  const std::string digest = sha256_hex(text);
  const std::string previous = digest_;
  const Fd folder(::open(folder_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (digest != previous) TRY(replace_file(folder.get(), digest, text, S_IRUSR | S_IWUSR));
  TRY(write_state(true, digest));
  if (digest != previous && !previous.empty()) ::unlinkat(folder.get(), previous.c_str(), 0);
  cached_ = items;
  cached_digest_ = digest;
  return {};
}

Result<> BaselineStore::close() {
  return is_open_ ? write_state(false, digest_) : Result<>();
}

Result<std::shared_ptr<const Items>> BaselineStore::baseline() {
  if (cached_ && cached_digest_ == digest_) return cached_;
  const auto text = read_file_at(AT_FDCWD, join_path(folder_, digest_), std::numeric_limits<size_t>::max());
  if (!text && text.error().system_error != ENOENT) return std::unexpected(text.error());
  if (!text || sha256_hex(*text) != digest_) return damaged();
  cached_ = std::make_shared<const Items>(decode_items(*text));
  cached_digest_ = digest_;
  return cached_;
}

Result<> BaselineStore::hold() {
  if (!held_)
    held_ = TRY(FileLock::borrowing(state_.get(), folder_, {.shared = true, .byte = commands_byte}));
  return {};
}

void BaselineStore::release() {
  held_ = {};
}

bool BaselineStore::is_held_by_others() const {
  return is_byte_locked(state_.get(), commands_byte, folder_).value_or(true);
}

}  // namespace cordon::quarantine
