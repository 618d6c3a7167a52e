#include "protocol/serve.h"

namespace cordon::protocol {

Result<> serve_http(Service& /*service*/, const HttpOptions& /*options*/) {
  return fail(Code::internal_error, "this build has no HTTP transport; use --stdio");
}

}  // namespace cordon::protocol
