#include "server/oauth/form.h"

#include <algorithm>

#include <boost/url/encode.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "base/text.h"

namespace cordon::oauth {
namespace {

/// What OAuth and the consent form define. Any other parameter must be ignored, however often it comes.
constexpr std::string_view single_parameters =
    "client_id client_secret code code_challenge code_challenge_method code_verifier decision form_token "
    "grant_type password redirect_uri refresh_token response_type scope state token token_type_hint";

}  // namespace

Outcome<Form> Form::parse(std::string_view text) {
  return parse(text, single_parameters);
}

Outcome<Form> Form::parse(std::string_view text, std::string_view single_names) {
  const std::vector<std::string_view> singles = split(single_names, ' ');
  Form form;
  for (const std::string_view pair : split(text, '&')) {
    const size_t equals = pair.find('=');
    if (equals == std::string_view::npos || equals + 1 == pair.size()) continue;
    const std::string name = form_decode(pair.substr(0, equals));
    std::string value = form_decode(pair.substr(equals + 1));
    if (name == "resource") {
      form.resources_.push_back(std::move(value));
    } else if (!form.values_.emplace(name, std::move(value)).second &&
               std::ranges::count(singles, name) > 0) {
      return refuse("invalid_request", "The parameter {} is repeated.", name);
    }
  }
  return form;
}

Outcome<Form> Form::of_body(const HttpRequest& request) {
  constexpr std::string_view form_type = "application/x-www-form-urlencoded";
  const std::string type = request.header("content-type").value_or("");
  if (!equals_ignoring_case(trim(std::string_view(type).substr(0, type.find(';'))), form_type))
    return refuse("invalid_request", "Send the parameters as {}.", form_type);
  return parse(request.body);
}

std::string Form::get(const std::string& name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::string() : found->second;
}

Outcome<std::string> Form::require(const std::string& name) const {
  if (!values_.contains(name)) return refuse("invalid_request", "The parameter {} is missing.", name);
  return values_.at(name);
}

std::string form_decode(std::string_view text) {
  return percent_decode(replaced(text, "+", " "));
}

std::string form_encode(std::string_view text) {
  return boost::urls::encode(text, boost::urls::unreserved_chars);
}

}  // namespace cordon::oauth
