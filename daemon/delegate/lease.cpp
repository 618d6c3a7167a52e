#include "delegate/lease.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/io.h"
#include "base/text.h"

namespace cordon::delegate {
namespace {

std::string lease_file(const std::string& state_folder) {
  return state_folder + "/tasks.lock";
}

off_t byte_of(std::string_view task_id) {
  return parse_integer<off_t>(sha256_hex(task_id).substr(0, 15), 16).value_or(0);
}

}  // namespace

Result<std::optional<Lease>> Lease::try_take(const std::string& state_folder, std::string_view task_id) {
  auto lock = FileLock::on_file(lease_file(state_folder), {.byte = byte_of(task_id), .timeout = no_wait});
  if (!lock && is_busy(lock.error())) return std::nullopt;
  return Lease(TRY(std::move(lock)));
}

Result<bool> Lease::is_taken(const std::string& state_folder, std::string_view task_id) {
  const std::string path = lease_file(state_folder);
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file && errno == ENOENT) return false;
  if (!file) return fail_errno("cannot read {}", visible(path));
  return is_byte_locked(file.get(), byte_of(task_id), path);
}

}  // namespace cordon::delegate
