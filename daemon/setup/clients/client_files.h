// Writing a client's configuration files so that the installation's record can lead back to what was there.

#pragma once

#include <string>
#include <string_view>

#include "setup/clients/clients.h"
#include "setup/edit/config_text.h"
#include "setup/edit/session.h"

namespace cordon::setup {

struct ClientFiles {
  EditSession& session;
  const Target& target;
  Installation& installation;

  /// Where a recorded file is now. It may have been moved, and a symlink left in its place.
  Result<std::string> locate(const std::string& file) const;
  Result<> write(const Document& document, std::string_view text) const;
  /// Takes a value out, with whatever was made only to hold it: the keys after the first `found_keys`, and
  /// the file itself.
  Result<> erase(const Document& document, const ConfigFormat& format, Keys keys, size_t found_keys) const;
};

/// How many of the keys, from the first, lead to something.
Result<size_t> count_found_keys(const ConfigFormat& format, std::string_view text, Keys keys);

}  // namespace cordon::setup
