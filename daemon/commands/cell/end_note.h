// The file in which a broker notes when the commands of its dead daemon were all gone. They outlive the
// daemon by a moment, so only what changes after that is surely not theirs.
//
// The file is empty and locked until the broker writes it, and then its time is the note.

#pragma once

#include <string>

#include "base/error.h"
#include "base/fd.h"
#include "base/file_lock.h"

namespace cordon::cell {

/// For a daemon to hand to its broker. It takes the place of any earlier one.
Result<FileLock> make_end_note(const std::string& path);

void write_end_note(Fd note);

/// False if the broker was killed before it could write it. Fails if the broker lives and does not.
Result<bool> await_end_note(const std::string& path);

}  // namespace cordon::cell
