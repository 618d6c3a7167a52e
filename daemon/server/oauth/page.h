// The two pages that a person sees. They have no script, and load nothing.

#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "server/oauth/grants.h"
#include "server/oauth/options.h"
#include "server/oauth/refusal.h"

namespace cordon::oauth {

/// The form posts `form_token`, `password` and `decision` back to the page's own URL. `problem` may be empty.
HttpResponse consent_page(const Options& options, const Consent& consent, std::string_view form_token,
                          std::string_view problem = {});

/// With `way_back`, it offers a link there.
HttpResponse error_page(const Refusal& refusal, const std::optional<Redirect>& way_back = {});

}  // namespace cordon::oauth
