// The user's systemd manager, reached by running systemctl and journalctl.

#pragma once

#include <ctime>
#include <map>
#include <string>
#include <vector>

#include "base/error.h"

namespace cordon::service {

class Manager {
 public:
  /// Fails, with the remedy, where none answers. Programs are not taken from the `writable` folders, even if
  /// PATH names them.
  static Result<Manager> connect(std::vector<std::string> writable);

  /// `systemctl --user WORDS`. The error has what it printed.
  Result<> run(std::vector<std::string> words) const;

  /// Some of a unit's properties, by name. `names` are separated by commas.
  Result<std::map<std::string, std::string>> properties(const std::string& unit,
                                                        const std::string& names) const;

  /// The errors of these units since a time in Unix seconds. Empty where the journal cannot be read.
  std::string log_since(const std::vector<std::string>& units, time_t start) const;

 private:
  explicit Manager(std::vector<std::string> writable) : writable_(std::move(writable)) {}
  Result<std::string> output_of(const std::string& program, std::vector<std::string> words) const;

  std::vector<std::string> writable_;
};

/// Whether the user's manager runs while the user is not logged in.
bool lingers();

}  // namespace cordon::service
