// From a file's bytes and a block of a patch to the file's new bytes.
#pragma once

#include <string>
#include <string_view>

#include "base/encoding.h"
#include "patch/parse/syntax.h"
#include "patch/splice.h"

namespace cordon::patch {

/// Applies a block's hunks, or gives a problem for each that does not apply. `earlier` is how many problems
/// the patch has so far.
Rewrite rewrite(std::string_view bytes, const FileEdit& edit, const std::string& path,
                const NamedEncoding& encoding, size_t earlier);

/// The text of the file that a block adds. Fails if the block was cut off.
Result<std::string> added_text(const FileEdit& edit);

}  // namespace cordon::patch
