// Keeps the model's API key out of whatever is stored, shown, logged or run.

#pragma once

#include <string>
#include <string_view>

#include <boost/json/value.hpp>

namespace cordon::model {

class Redactor {
 public:
  explicit Redactor(std::string key);

  /// Replaces the key by a mark. A placeholder key such as "ollama" is left alone, since it may well be a
  /// word of the text.
  std::string text(std::string text) const;
  /// Whether text() may have taken the key out of this.
  bool has_marked(std::string_view text) const;
  /// Applies text() to every string and member name in a value.
  void all(boost::json::value& value) const;
  /// For the endpoint's error messages. Removes the key even if it is a placeholder, and any long piece of
  /// it, plain or in base64, since servers quote a header in part or encoded.
  std::string complaint(std::string_view text) const;

 private:
  std::string key_;
  bool is_placeholder_;
};

}  // namespace cordon::model
