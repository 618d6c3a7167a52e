#include "base/file_lock.h"

#include <gmock/gmock.h>

#include "base/io.h"
#include "support/scratch.h"

namespace cordon {
namespace {

class Locking : public testing::Test {
 protected:
  /// "taken", "busy", or the message of any other failure.
  std::string attempt(LockRequest request) const {
    request.timeout = no_wait;
    const auto lock = FileLock::on_file(path, request);
    if (lock) return "taken";
    return is_busy(lock.error()) ? "busy" : lock.error().message;
  }

  support::Scratch scratch;
  const std::string path = scratch.path() + "/missing/folder/lock";
};

TEST_F(Locking, ReadersShareALockAndAWriterHasItAlone) {
  for (const std::optional<off_t> byte : {std::optional<off_t>(), std::optional<off_t>(7)}) {
    FileLock lock = FileLock::on_file(path, {.shared = true, .byte = byte}).value();
    EXPECT_EQ(attempt({.shared = true, .byte = byte}), "taken");
    EXPECT_EQ(attempt({.byte = byte}), "busy");
    lock = {};
    lock = FileLock::on_file(path, {.byte = byte}).value();
    EXPECT_EQ(attempt({.shared = true, .byte = byte}), "busy");
    EXPECT_EQ(attempt({.byte = 8}), "taken");
  }
}

TEST_F(Locking, ABorrowedLockEndsWhileTheFileStaysOpen) {
  const Fd file = open_lock_file(path).value();
  const Fd observer = open_lock_file(path).value();
  for (const std::optional<off_t> byte : {std::optional<off_t>(), std::optional<off_t>(7)}) {
    FileLock lock = FileLock::borrowing(file.get(), path, {.byte = byte}).value();
    EXPECT_EQ(attempt({.byte = byte}), "busy");
    EXPECT_EQ(is_byte_locked(observer.get(), 7, path).value(), byte.has_value());
    lock = {};
    EXPECT_EQ(attempt({.byte = byte}), "taken");
  }
}

TEST_F(Locking, AnOwnedLockLastsAsLongAsACopyOfItsDescriptor) {
  Fd copy = duplicate(FileLock::on_file(path).value().fd()).value();
  EXPECT_EQ(attempt({}), "busy");
  copy.reset();
  EXPECT_EQ(attempt({}), "taken");
}

TEST_F(Locking, AWaitThatRunsOutNamesTheHolderAndWhatIsLocked) {
  const FileLock held = FileLock::on_folder(scratch.path()).value();
  const auto second = FileLock::on_folder(scratch.path(), {.timeout = std::chrono::milliseconds(5)});
  EXPECT_EQ(second.error().message,
            fmt::format("another call to this Cordon (process {}) keeps {} locked. Try again", ::getpid(),
                        scratch.path()));
  EXPECT_FALSE(is_busy(FileLock::on_folder(path).error()));
}

}  // namespace
}  // namespace cordon
