#include "guards/measure.h"

namespace cordon::guards {

Result<std::unique_ptr<confinement::Measure>> make_measure(const workspace::Workspace& /*workspace*/,
                                                           const config::Settings& /*settings*/,
                                                           guards::Survey& /*survey*/) {
  return nullptr;
}

}  // namespace cordon::guards
