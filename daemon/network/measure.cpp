#include "network/measure.h"

namespace cordon::network {

Result<std::unique_ptr<confinement::Measure>> make_measure(const workspace::Workspace& /*workspace*/,
                                                           const config::Settings& /*settings*/) {
  return nullptr;
}

}  // namespace cordon::network
