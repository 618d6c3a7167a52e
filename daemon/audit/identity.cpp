#include "audit/identity.h"

#include <fcntl.h>

#include "base/crypto.h"
#include "base/io.h"

namespace cordon::audit {
namespace {

Result<std::string> hash_program(const std::string& name, int fd) {
  if (fd < 0) return fail(Code::not_found, "{} is missing or unreadable. Install Cordon again.", name);
  Sha256 hash;
  std::string buffer(256 * kib, '\0');
  for (off_t offset = 0;;) {
    const ssize_t count =
        retry_interrupted([&] { return ::pread(fd, buffer.data(), buffer.size(), offset); });
    if (count < 0) return fail_errno("cannot read {}", name);
    if (count == 0) return hash.finish();
    hash.update(std::string_view(buffer).substr(0, count));
    offset += count;
  }
}

}  // namespace

Result<Identity> identify(std::map<std::string, int> helpers) {
  const Fd own(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
  helpers["cordon"] = own.get();
  Identity identity;
  Sha256 listing;
  for (const auto& [name, fd] : helpers) {
    const std::string digest = TRY(hash_program(name, fd));
    listing.update(fmt::format("{}  {}\n", digest, name));
    identity.programs[name] = digest;
  }
  identity.digest = listing.finish();
  return identity;
}

}  // namespace cordon::audit
