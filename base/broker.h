// How the confined daemon gets the few descriptors that its own Landlock rules would deny it.

#pragma once

#include <memory>
#include <string>

#include "base/error.h"
#include "base/fd.h"

namespace cordon {

/// Opens for a confined process the few files that it knows by name and not by folder. A Landlock rule
/// belongs to an inode, so it would lose a certificate that is renewed or a log that is rotated.
/// Thread-safe.
class Broker {
 public:
  virtual ~Broker() = default;

  /// `path` is absolute. A file that is not on the broker's list is EACCES.
  virtual Result<Fd> open(const std::string& path, int flags) const = 0;
  virtual Result<Fd> open_unnamed_file(const std::string& folder) const = 0;
  virtual Result<Fd> open_terminal_peer(int master) const = 0;
};

/// Confinement is a property of the process, and so is its broker. The functions below turn to it when the
/// kernel says EACCES.
void set_broker(std::weak_ptr<const Broker> broker);

/// Call it straight after an open of `path`, relative to `folder` or AT_FDCWD, has failed. An empty `path`
/// means `folder` itself. If the broker does not help either, the Fd is empty and errno is set.
Fd retry_with_broker(int folder, const std::string& path, int flags);

/// A file that disappears when it is closed. Creates `folder` if need be.
Result<Fd> open_unnamed_file(const std::string& folder);

/// The other side of a pseudo-terminal.
Result<Fd> open_terminal_peer(int master);

}  // namespace cordon
