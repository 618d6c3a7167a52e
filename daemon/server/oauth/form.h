// Reading and writing the form encoding in which OAuth passes its parameters.

#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/oauth/refusal.h"

namespace cordon::oauth {

/// The parameters of a query or of an application/x-www-form-urlencoded body. An empty one counts as absent.
class Form {
 public:
  /// Refuses the repetition of a parameter that OAuth defines, except `resource`.
  static Outcome<Form> parse(std::string_view text);
  /// Refuses only the repetition of `single_names`, which spaces separate. Of any other, the first counts.
  static Outcome<Form> parse(std::string_view text, std::string_view single_names);
  /// Also checks the Content-Type.
  static Outcome<Form> of_body(const HttpRequest& request);

  /// Empty where it is absent.
  std::string get(const std::string& name) const;
  Outcome<std::string> require(const std::string& name) const;
  const std::vector<std::string>& resources() const { return resources_; }

 private:
  std::map<std::string, std::string> values_;
  std::vector<std::string> resources_;
};

/// A malformed escape stays as it is, as in a browser.
std::string form_decode(std::string_view text);
std::string form_encode(std::string_view text);

}  // namespace cordon::oauth
