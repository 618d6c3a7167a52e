#include "history/record.h"

#include <sys/stat.h>

#include <type_traits>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::history {
namespace {

constexpr std::string_view format_name = "cordon-patch ";
constexpr int format_version = 2;
/// Sixteen digits of length, the digest and a newline.
constexpr size_t section_header_bytes = 16 + 64 + 1;

template <class T, class Wanted>
concept Is = std::is_same_v<std::remove_const_t<T>, Wanted>;

// Each type's fields in their stored order, for both directions.
void each_field(Is<Range> auto& v, auto& io) {
  io(v.old_start, v.removed, v.new_start, v.added);
}
void each_field(Is<FileReport> auto& v, auto& io) {
  io(v.operation, v.path, v.old_path, v.sha256, v.ranges, v.additions, v.removals);
}
void each_field(Is<Summary> auto& v, auto& io) {
  io(v.report.id, v.report.files, v.report.warnings, v.time, v.report.undoes, v.idempotency.key_digest,
     v.idempotency.request_digest);
}
void each_field(Is<FileState> auto& v, auto& io) {
  auto& attributes = v.attributes;
  io(v.bytes, attributes.mode, attributes.is_new, attributes.owner, attributes.group, attributes.extended);
  if (io.version > 1) io(v.is_link);
}
void each_field(Is<Change> auto& v, auto& io) {
  io(v.path, v.work_folder, v.before, v.after);
}
void each_field(Is<ChangeSet> auto& v, auto& io) {
  io(v.token, v.changes, v.new_folders, v.replaced_folders, v.folders_to_prune);
}

class FieldWriter {
 public:
  static constexpr int version = format_version;

  explicit FieldWriter(std::string& out) : out_(out) {}
  void operator()(const auto&... fields) { (put(fields), ...); }

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (std::is_class_v<T>) {
      each_field(value, *this);
    } else {
      out_.append(std::to_string(static_cast<uint64_t>(value))).push_back('\n');
    }
  }
  void put(const std::string& text) {
    put(text.size());
    out_ += text;
  }
  template <class T>
  void put(const std::optional<T>& value) {
    put(value.has_value());
    if (value) put(*value);
  }
  template <class T>
  void put(const std::vector<T>& items) {
    put(items.size());
    for (const T& item : items) put(item);
  }
  template <class T>
  void put(const std::map<std::string, T>& items) {
    put(items.size());
    for (const auto& [key, value] : items) (*this)(key, value);
  }

  std::string& out_;
};

class FieldReader {
 public:
  FieldReader(std::string_view in, int stored_version) : version(stored_version), in_(in) {}

  const int version;
  void operator()(auto&... fields) { (get(fields), ...); }
  bool complete() const { return sound_ && in_.empty(); }

 private:
  uint64_t number() {
    const size_t end = in_.substr(0, 21).find('\n');
    const auto value =
        end == std::string_view::npos ? std::nullopt : parse_integer<uint64_t>(in_.substr(0, end));
    sound_ &= value.has_value();
    if (value) in_.remove_prefix(end + 1);
    return value.value_or(0);
  }
  size_t length() {
    const uint64_t value = number();
    sound_ &= value <= in_.size();
    return sound_ ? value : 0;
  }

  template <class T>
  void get(T& value) {
    if constexpr (std::is_class_v<T>) {
      each_field(value, *this);
    } else {
      value = static_cast<T>(number());
    }
  }
  void get(std::string& text) {
    const size_t size = length();
    text = in_.substr(0, size);
    in_.remove_prefix(size);
  }
  template <class T>
  void get(std::optional<T>& value) {
    if (number() != 0) get(value.emplace());
  }
  template <class T>
  void get(std::vector<T>& items) {
    for (size_t left = length(); left > 0 && sound_; --left) get(items.emplace_back());
  }
  template <class T>
  void get(std::map<std::string, T>& items) {
    for (size_t left = length(); left > 0 && sound_; --left) {
      std::string key;
      get(key);
      get(items[key]);
    }
  }

  std::string_view in_;
  bool sound_ = true;
};

void append_section(const auto& value, std::string& out) {
  const size_t header = out.size();
  out.append(section_header_bytes, '\n');
  FieldWriter writer(out);
  writer(value);
  const std::string_view fields = std::string_view(out).substr(header + section_header_bytes);
  out.replace(header, section_header_bytes, fmt::format("{:016x}{}\n", fields.size(), sha256_hex(fields)));
}

std::unexpected<Error> damaged_record() {
  return std::unexpected(Error{Code::internal_error, "it is damaged", EBADMSG});
}

Result<std::string> read_exactly(int file, uint64_t size) {
  struct stat status{};
  if (::fstat(file, &status) != 0) return fail_errno("cannot read it");
  if (size > static_cast<uint64_t>(status.st_size)) return damaged_record();
  std::string bytes(size, '\0');
  for (size_t filled = 0; filled < size;) {
    const ssize_t count = retry_interrupted([&] { return ::read(file, &bytes[filled], size - filled); });
    if (count < 0) return fail_errno("cannot read it");
    if (count == 0) return damaged_record();
    filled += count;
  }
  return bytes;
}

template <class T>
Result<T> read_section(int file, int version) {
  const std::string header = TRY(read_exactly(file, section_header_bytes));
  const auto size = parse_integer<uint64_t>(header.substr(0, 16), 16);
  if (!size) return damaged_record();
  const std::string fields = TRY(read_exactly(file, *size));
  if (sha256_hex(fields) != header.substr(16, 64)) return damaged_record();
  T value;
  FieldReader reader(fields, version);
  reader(value);
  if (!reader.complete()) return damaged_record();
  return value;
}

Result<int> read_version(int file) {
  const std::string line = TRY(read_exactly(file, format_name.size() + 2));
  const auto version = parse_integer<int>(trim(std::string_view(line).substr(format_name.size())));
  if (!line.starts_with(format_name) || version < 1) return damaged_record();
  if (version <= format_version) return *version;
  return fail(Code::internal_error, "a newer version of Cordon wrote it; use that version");
}

}  // namespace

std::string encode_record(const Record& record) {
  size_t size = 4 * kib;
  for (const Change& change : record.change_set.changes) {
    size += kib + (change.before ? change.before->bytes.size() : 0) +
            (change.after ? change.after->bytes.size() : 0);
  }
  std::string bytes = fmt::format("{}{}\n", format_name, format_version);
  bytes.reserve(size);
  append_section(record.summary, bytes);
  append_section(record.change_set, bytes);
  if (!record.change_set.folder_modes.empty()) append_section(record.change_set.folder_modes, bytes);
  return bytes;
}

Result<Summary> read_summary(int file) {
  return read_section<Summary>(file, TRY(read_version(file)));
}

Result<Record> read_record(int file) {
  const int version = TRY(read_version(file));
  Record record;
  record.summary = TRY(read_section<Summary>(file, version));
  record.change_set = TRY(read_section<ChangeSet>(file, version));
  record.change_set.has_staging_folders = version > 1;
  // Only a change set that removes or restores a folder has a third section.
  struct stat status{};
  if (::fstat(file, &status) != 0) return fail_errno("cannot read it");
  using Modes = decltype(ChangeSet::folder_modes);
  if (::lseek(file, 0, SEEK_CUR) < status.st_size)
    record.change_set.folder_modes = TRY(read_section<Modes>(file, version));
  return record;
}

}  // namespace cordon::history
