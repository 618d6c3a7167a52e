#include "history/commit/record.h"

#include <sys/stat.h>

#include <type_traits>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::history {
namespace {

constexpr std::string_view format_name = "cordon-patch ";
/// Sixteen digits of length, the digest and a newline.
constexpr size_t section_header_bytes = 16 + 64 + 1;

}  // namespace

void each_field(Is<Summary> auto& v, auto& io) {
  io(v.report.id, v.report.files, v.report.warnings, v.time, v.report.undoes, v.idempotency.key_digest,
     v.idempotency.request_digest);
}
void each_field(Is<FileState> auto& v, auto& io) {
  auto& attributes = v.attributes;
  io(v.bytes, attributes.mode, attributes.is_new, attributes.owner, attributes.group, attributes.extended);
  if (io.version > 1) io(v.is_link, v.stored);
}
void each_field(Is<Change> auto& v, auto& io) {
  io(v.path, v.work_folder, v.before, v.after);
}
void each_field(Is<ChangeSet> auto& v, auto& io) {
  io(v.token, v.changes, v.new_folders, v.replaced_folders, v.folders_to_prune);
}

void each_field(Is<Modes> auto& v, auto& io) {
  io(v.before, v.during, v.after, v.owner, v.group);
}

/// Only what the other sections leave.
void each_field(Is<Record> auto& v, auto& io) {
  io(v.change_set.modes, v.caller, v.is_partial, v.versions);
}

namespace {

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
  auto value = decode<T>(fields, version);
  return value ? std::move(value) : damaged_record();
}

Result<int> read_version(int file) {
  const std::string line = TRY(read_exactly(file, format_name.size() + 2));
  const auto version = parse_integer<int>(trim(std::string_view(line).substr(format_name.size())));
  if (!line.starts_with(format_name) || version < 1) return damaged_record();
  if (version <= fields_version) return *version;
  return fail(Code::internal_error, "a newer version of Cordon wrote it; use that version");
}

}  // namespace

std::string encode_record(const Record& record) {
  size_t size = 4 * kib;
  for (const Change& change : record.change_set.changes) {
    size += kib + (change.before ? change.before->bytes.size() : 0) +
            (change.after ? change.after->bytes.size() : 0);
  }
  std::string bytes = fmt::format("{}{}\n", format_name, fields_version);
  bytes.reserve(size);
  append_section(record.summary, bytes);
  append_section(record.change_set, bytes);
  append_section(record.change_set.folder_modes, bytes);
  append_section(record, bytes);
  return bytes;
}

Result<Record> read_record(int file) {
  const int version = TRY(read_version(file));
  Summary summary = TRY(read_section<Summary>(file, version));
  ChangeSet change_set = TRY(read_section<ChangeSet>(file, version));
  change_set.has_staging_folders = version > 1;
  struct stat status{};
  if (::fstat(file, &status) != 0) return fail_errno("cannot read it");
  if (version > 1 || ::lseek(file, 0, SEEK_CUR) < status.st_size)
    change_set.folder_modes = TRY(read_section<decltype(ChangeSet::folder_modes)>(file, version));
  Record record = version > 1 ? TRY(read_section<Record>(file, version)) : Record();
  change_set.modes = std::move(record.change_set.modes);
  record.summary = std::move(summary);
  record.change_set = std::move(change_set);
  return record;
}

}  // namespace cordon::history
