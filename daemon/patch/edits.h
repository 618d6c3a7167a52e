// Edits that come without a diff: exact text to replace, a range of lines, or a whole file.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/encoding.h"
#include "patch/splice.h"

namespace cordon::patch {

/// One entry of `edits`. With neither `old_text` nor lines, `new_text` is the whole file.
struct Edit {
  std::string path;
  std::string new_text;
  std::optional<std::string> old_text;
  bool replace_all = false;
  /// From 1, and inclusive. An `end_line` just before `start_line` inserts.
  std::optional<size_t> start_line;
  std::optional<size_t> end_line;
};

/// Refuses a list in which some edit mixes the three forms, or is incomplete.
Result<> check_edits(std::span<const Edit> edits);

/// Applies `edits[index]`, which has `old_text`.
Rewrite replace_text(std::string_view bytes, std::span<const Edit> edits, size_t index,
                     const std::string& path, const NamedEncoding& encoding);

/// Applies the edits at `indexes`, which all give lines of these `bytes`.
Rewrite replace_lines(std::string_view bytes, std::span<const Edit> edits, std::span<const size_t> indexes,
                      const std::string& path, const NamedEncoding& encoding);

}  // namespace cordon::patch
