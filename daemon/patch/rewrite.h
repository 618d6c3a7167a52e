// From a file's bytes and a block of a patch to the file's new bytes.

#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "history/diff.h"
#include "patch/parse/syntax.h"
#include "patch/refusal.h"

namespace cordon::patch {

struct Rewritten {
  std::string bytes;
  std::vector<history::Range> ranges;
  std::vector<std::string> warnings;
};

/// Applies a block's hunks, or gives a problem for each that does not apply. Lines that no hunk removes keep
/// their bytes, and the file keeps its encoding. `earlier` is how many problems the patch has so far.
std::expected<Rewritten, std::vector<Problem>> rewrite(std::string_view bytes, const FileEdit& edit,
                                                       const std::string& path, size_t earlier);

/// The bytes of the file that a block adds.
std::string added_bytes(const FileEdit& edit);

enum class FinalNewline { as_replaced, as_given };

/// `text` in the encoding and line ending of the file that it replaces.
Result<std::string> in_style_of(std::string_view replaced, std::string text, FinalNewline final_newline);

}  // namespace cordon::patch
