#include "setup/guidance/codex_reading.h"

#include <array>

#include "base/io.h"
#include "base/path.h"
#include "base/text.h"
#include "setup/clients/clients.h"
#include "setup/guidance/section.h"

namespace cordon::setup {
namespace {

/// Nothing where the file is missing or cannot be read.
std::optional<Document> read_if_there(EditSession& session, const Result<std::string>& path) {
  Result<Document> document = path ? session.read(*path) : Document();
  if (!document || !document->bytes) return std::nullopt;
  return std::move(*document);
}

std::optional<Document> file_that_codex_reads(EditSession& session, const std::string& folder) {
  auto document = read_if_there(session, resolve_links_in(folder, codex_override_name));
  return document ? document : read_if_there(session, resolve_links_in(folder, "AGENTS.md"));
}

/// The project's setting comes before the user's.
size_t codex_byte_limit(EditSession& session, const std::string& workspace) {
  const std::array<std::string, 1> key{"project_doc_max_bytes"};
  for (const std::string& scope : {workspace, std::string()}) {
    const auto config = read_if_there(session, find_client("codex")->settings.resolve(scope, session.user));
    const auto value =
        config ? toml_format.find(config->text.utf8, key).value_or(std::nullopt) : std::nullopt;
    if (value && value->is_int64() && value->get_int64() >= 0) return static_cast<size_t>(value->get_int64());
  }
  return 32 * kib;
}

/// What the folders above the workspace take of that limit. They count only inside a repository.
size_t instruction_bytes_above(EditSession& session, std::string folder) {
  size_t bytes = 0;
  while (!path_exists(join_path(folder, ".git"))) {
    if (folder.size() <= 1) return 0;
    folder = std::string(parent_path(folder));
    if (const auto document = file_that_codex_reads(session, folder))
      bytes += document->bytes.value_or("").size();
  }
  return bytes;
}

}  // namespace

bool has_codex_override(EditSession& session, const std::string& workspace) {
  const auto document = read_if_there(session, resolve_links_in(workspace, codex_override_name));
  return document && !trim(without_section(document->text.utf8).value_or(document->text.utf8)).empty();
}

std::optional<std::string> why_codex_misses_section(EditSession& session, const std::string& workspace) {
  const std::string override_path = join_path(workspace, codex_override_name);
  const auto document = file_that_codex_reads(session, workspace);
  const bool has_override = path_exists(override_path);
  if (has_override && !has_codex_override(session, workspace)) {
    return fmt::format(
        "Codex may not get your guidance, because it looks at {} in place of AGENTS.md. That file is empty "
        "or "
        "out of Cordon's reach, so delete it.",
        override_path);
  }
  const std::optional<size_t> end = document ? section_end(document->text.utf8) : std::nullopt;
  if (!document || !end) return std::nullopt;
  const std::string bytes = document->bytes.value_or("");
  if (bytes.contains('\0'))
    return fmt::format("Codex does not get your guidance, because it reads {} as UTF-8. Save it so.",
                       document->path);
  const size_t mark_bytes = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  const size_t needed = instruction_bytes_above(session, workspace) + mark_bytes + *end;
  const size_t limit = codex_byte_limit(session, workspace);
  if (needed <= limit) return std::nullopt;
  return fmt::format(
      "Codex does not get all your guidance, because it reads only {} bytes of instructions, and the section "
      "in "
      "{} ends at {}. Move the section up with its markers, or raise project_doc_max_bytes in Codex's "
      "config.toml.",
      limit, document->path, needed);
}

}  // namespace cordon::setup
