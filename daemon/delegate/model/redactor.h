#pragma once

#include <string>
#include <string_view>

#include <boost/json/value.hpp>

namespace cordon::model {

/// Takes the API key out of whatever is stored, shown, logged or run.
class Redactor {
 public:
  explicit Redactor(std::string key);

  /// For code and prose. A placeholder such as "ollama" stays, since it may well be a word of the text.
  std::string text(std::string text) const;
  /// Whether text() may have taken the key out of this.
  bool has_marked(std::string_view text) const;
  /// The same for every string and name in a value.
  void all(boost::json::value& value) const;
  /// For what the endpoint says about a request. Any key goes, and so does any long piece of it, as it is or
  /// in base64, since servers quote a header in part or wrapped.
  std::string complaint(std::string_view text) const;

 private:
  std::string key_;
  bool is_placeholder_;
};

}  // namespace cordon::model
