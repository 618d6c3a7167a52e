#include "history/store/contents.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/crypto.h"
#include "base/path.h"
#include "base/shortage.h"

namespace cordon::history {
namespace {

constexpr uint64_t max_row_bytes = mib;
constexpr size_t max_unsaved_bytes = 8 * mib;

using Place = Content::Place;

uint64_t size_of_file(int file) {
  struct stat status{};
  return ::fstat(file, &status) == 0 ? status.st_size : 0;
}

Result<std::string> read_source(const Source& source) {
  std::string bytes;
  TRY(source([&](std::string_view piece) {
    bytes += piece;
    return Result<>();
  }));
  return bytes;
}

/// Passes a source on, and names what it gave.
Result<Content> identify(const Source& source, const Sink& sink = {}) {
  Sha256 digest;
  uint64_t size = 0;
  TRY(source([&](std::string_view piece) {
    digest.update(piece);
    size += piece.size();
    return sink ? sink(piece) : Result<>();
  }));
  return Content{Place::copy, from_hex(digest.finish()), size};
}

/// A file that gets its name once it is whole, and is deleted otherwise.
class Draft {
 public:
  explicit Draft(const std::string& folder) : path_(fmt::format("{}/draft-{}", folder, random_hex(8))) {
    if (make_private_folders(folder))
      file_ = Fd(::open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() { ::unlink(path_.c_str()); }

  Result<> check() const {
    return file_ ? Result<>() : fail_errno("cannot create a file in {}", visible(parent_path(path_)));
  }
  int fd() const { return file_.get(); }
  bool clone(int file) const { return ::ioctl(fd(), FICLONE, file) == 0; }
  Sink sink() const {
    return [this](std::string_view piece) { return write_all(fd(), piece); };
  }
  Result<> name(const std::string& path) const {
    return ::rename(path_.c_str(), path.c_str()) == 0 ? Result<>()
                                                      : fail_errno("cannot create {}", visible(path));
  }

 private:
  std::string path_;
  Fd file_;
};

std::unexpected<Error> lost_copy() {
  return fail(Code::not_found, "its copy in the history is missing or damaged");
}

}  // namespace

std::string Contents::key_of(const Content& content) {
  return static_cast<char>('0' + static_cast<int>(content.place)) + content.id;
}

std::string Contents::copy_path(std::string_view key) const {
  return fmt::format("{}/copies/{}", folder_, to_hex(key));
}

Result<> Contents::add_row(std::string key, std::string_view bytes) {
  std::string frame = compress(bytes);
  const std::scoped_lock lock(mutex_);
  added_in_memory_ += frame.size();
  added_.push_back({std::move(key), Form::row, frame.size(), std::move(frame)});
  return added_in_memory_ < max_unsaved_bytes ? Result<>() : save_now();
}

Result<> Contents::save_now() {
  if (added_.empty()) return {};
  return database_.write_lazily([this](state::Transaction& transaction) -> Result<> {
    unreported_ += TRY(save(transaction));
    return {};
  });
}

Result<Content> Contents::add(std::string_view bytes) {
  Content content{Place::copy, from_hex(sha256_hex(bytes)), bytes.size()};
  TRY(add_row(key_of(content), bytes));
  return content;
}

Result<Content> Contents::add_file(int file, uint64_t size) {
  if (size <= max_row_bytes) return add(TRY(read_source(source_of(file, size))));
  const Draft draft(folder_ + "/copies");
  TRY(draft.check());
  const bool is_cloned = draft.clone(file);
  Content content;
  const auto read_and_name = [&](const Sink& sink) -> Result<> {
    content = TRY(
        identify(is_cloned ? source_of(draft.fd(), size_of_file(draft.fd())) : source_of(file, size), sink));
    return {};
  };
  TRY(is_cloned ? read_and_name({}) : compress(read_and_name, draft.sink()));

  const std::string key = key_of(content);
  const std::scoped_lock lock(mutex_);
  if (std::ranges::count(added_, key, &Added::key) > 0 ||
      !TRY(database_.select("SELECT 1 FROM contents WHERE key = ?", {key})).empty())
    return content;
  TRY(draft.name(copy_path(key)));
  added_.push_back({key, is_cloned ? Form::cloned_file : Form::compressed_file, size_of_file(draft.fd())});
  return content;
}

Result<std::optional<Content>> Contents::hold_git_file(int folder, const std::string& name,
                                                       const std::string& path, uint64_t max_copied) {
  const Fd file(::openat(folder, name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
  if (!file && is_shortage(errno)) return fail_errno("cannot open {}", excerpt(path));
  if (!file) return std::nullopt;
  Content content{Place::git_file, path, size_of_file(file.get())};
  const std::string held = fmt::format("{}/git/{}", folder_, path);
  // A name stands for its object, so the first file of that name serves for all. One of another size is no
  // such file.
  if (struct stat status{}; ::stat(held.c_str(), &status) == 0)
    return static_cast<uint64_t>(status.st_size) == content.size ? std::optional(content) : std::nullopt;

  objects_.reset();
  const std::string held_folder(parent_path(held));
  const auto link = [&] {
    return ::linkat(AT_FDCWD, fmt::format("/proc/self/fd/{}", file.get()).c_str(), AT_FDCWD, held.c_str(),
                    AT_SYMLINK_FOLLOW) == 0;
  };
  // Unlike a hard link, a reflink survives a write to the original. For a loose object it would cost too
  // much.
  const bool is_pack = path.starts_with("pack/");
  if (!is_pack && (link() || (errno == ENOENT && make_private_folders(held_folder) && link())))
    return content;
  const Draft draft(held_folder);
  TRY(draft.check());
  if (!draft.clone(file.get())) {
    if (is_pack && link()) return content;
    if (content.size > max_copied) return std::nullopt;
    TRY(source_of(file.get(), content.size)(draft.sink()));
    unreported_ += content.size;
  }
  TRY(draft.name(held));
  return content;
}

Result<uint64_t> Contents::save(state::Transaction& transaction) {
  uint64_t bytes = unreported_.exchange(0);
  for (const Added& added : std::exchange(added_, {})) {
    const auto inserted = TRY(transaction.run(
        "INSERT OR IGNORE INTO contents VALUES (?, ?, ?, ?) RETURNING 1",
        {added.key, static_cast<int64_t>(added.form), static_cast<int64_t>(added.disk_bytes), added.frame}));
    if (!inserted.empty()) bytes += added.disk_bytes;
  }
  added_in_memory_ = 0;
  return bytes;
}

void Contents::reset() {
  added_.clear();
  added_in_memory_ = 0;
  objects_.reset();
}

git_data::Objects& Contents::git_objects() {
  return objects_ ? *objects_ : objects_.emplace(git_folder());
}

Result<> Contents::write_copy(const std::string& key, const Sink& sink) {
  Added found;
  if (const auto added = std::ranges::find(added_, key, &Added::key); added != added_.end()) {
    found = *added;
  } else {
    auto rows = TRY(database_.select("SELECT form, frame FROM contents WHERE key = ?", {key}));
    if (rows.empty()) return lost_copy();
    found = {key, static_cast<Form>(rows[0].number(0)), 0, std::move(rows[0].columns[1])};
  }
  if (found.form == Form::row) return sink(TRY(decompress(found.frame)));
  const Fd file(::open(copy_path(key).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return errno == ENOENT ? lost_copy() : fail_errno("cannot read its copy in the history");
  const Source source = source_of(file.get(), size_of_file(file.get()));
  return found.form == Form::cloned_file ? source(sink) : decompress(source, sink);
}

Result<> Contents::write_to(const Content& content, const Sink& sink) {
  const Source copy = [&](const Sink& inner) { return write_copy(key_of(content), inner); };
  switch (content.place) {
    case Place::inline_text:
      return sink(content.id);
    case Place::copy:
      return TRY(identify(copy, sink)) == content ? Result<>() : lost_copy();
    case Place::git_blob: {
      if (const auto bytes = git_objects().read(content.id)) return sink(*bytes);
      const std::string bytes = TRY(read_source(copy));
      return git_data::blob_id(bytes, content.id.size()) == content.id ? sink(bytes) : lost_copy();
    }
    case Place::git_file: {
      const Fd file(::open(fmt::format("{}/git/{}", folder_, content.id).c_str(), O_RDONLY | O_CLOEXEC));
      return file && size_of_file(file.get()) == content.size ? source_of(file.get(), content.size)(sink)
                                                              : lost_copy();
    }
    case Place::nowhere:
      break;
  }
  return fail(Code::not_found, "it was too large to keep");
}

Result<std::string> Contents::read(const Content& content) {
  return read_source([&](const Sink& sink) { return write_to(content, sink); });
}

Result<bool> Contents::is_in(int file, const Content& content) const {
  if (size_of_file(file) != content.size) return false;
  if (content.place == Place::copy) return TRY(identify(source_of(file, content.size))) == content;
  if (content.place == Place::git_blob)
    return git_data::blob_id(TRY(read_source(source_of(file, content.size))), content.id.size()) ==
           content.id;
  // The size is all that tells these apart.
  return content.place == Place::git_file || content.place == Place::nowhere;
}

Result<bool> Contents::are_equal(const Content& a, const Content& b) {
  if (a.place == b.place || a.size != b.size || !a.is_kept() || !b.is_kept()) return a == b;
  const auto name = [this](const Content& content) {
    return identify([&](const Sink& sink) { return write_to(content, sink); });
  };
  const Content first = TRY(name(a));
  return first == TRY(name(b));
}

std::vector<Content> Contents::git_files() const {
  std::vector<Content> files;
  const std::string top = git_folder();
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator each(top, error), end; each != end;
       each.increment(error)) {
    std::error_code unknown_size;
    if (each.depth() > 0)
      files.push_back({Place::git_file, std::string(relative_to(each->path().native(), top)),
                       each->file_size(unknown_size)});
  }
  return files;
}

Result<std::map<std::string, uint64_t>> Contents::sizes() {
  std::map<std::string, uint64_t> sizes;
  const auto rows = TRY(database_.select("SELECT key, bytes FROM contents"));
  for (const state::Row& row : rows) sizes[row.text(0)] = row.number(1);
  for (const Content& file : git_files()) {
    struct stat status{};
    const bool is_alone =
        ::stat(fmt::format("{}/git/{}", folder_, file.id).c_str(), &status) == 0 && status.st_nlink == 1;
    sizes[key_of(file)] = is_alone ? file.size : 0;
  }
  return sizes;
}

Result<> Contents::keep_only(const std::function<bool(const std::string& key)>& wanted,
                             const std::vector<std::string>& git_blobs) {
  const auto stays = [&](const std::string& path) { return wanted(key_of({Place::git_file, path})); };
  std::vector<Content> leaving = git_files();
  std::erase_if(leaving, [&](const Content& file) { return stays(file.id); });
  const auto rows = TRY(database_.select("SELECT key FROM contents"));
  // Deleting comes first, since the disk may be full.
  std::set<std::string> files;
  TRY(database_.write([&](state::Transaction& transaction) -> Result<> {
    for (const state::Row& row : rows) {
      if (wanted(row.text(0))) files.insert(to_hex(row.text(0)));
      if (!wanted(row.text(0))) TRY(transaction.run("DELETE FROM contents WHERE key = ?", {row.text(0)}));
    }
    return {};
  }));
  const Fd copies(::open((folder_ + "/copies").c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  for (const std::string& name : list_names(copies.get()).value_or(std::vector<std::string>())) {
    if (!files.contains(name)) ::unlinkat(copies.get(), name.c_str(), 0);
  }
  if (leaving.empty()) return {};

  const ShortageWatch shortage;
  git_data::Objects staying(git_folder(), stays);
  for (const std::string& id : git_blobs) {
    const std::string key = key_of({Place::git_blob, id});
    if (files.contains(to_hex(key)) || staying.size_of(id)) continue;
    if (const auto bytes = git_objects().read(id)) TRY(add_row(key, *bytes));
  }
  TRY(shortage.check());
  TRY(database_.write([this](state::Transaction& transaction) -> Result<> {
    TRY(save(transaction));
    return {};
  }));
  database_.checkpoint();
  objects_.reset();
  for (const Content& file : leaving) ::unlink(fmt::format("{}/git/{}", folder_, file.id).c_str());
  return {};
}

}  // namespace cordon::history
