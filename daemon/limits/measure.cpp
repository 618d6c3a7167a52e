#include "limits/measure.h"

namespace cordon::limits {

Result<std::unique_ptr<confinement::Measure>> make_measure(const workspace::Workspace& /*workspace*/,
                                                           const config::Settings& /*settings*/) {
  return nullptr;
}

}  // namespace cordon::limits
