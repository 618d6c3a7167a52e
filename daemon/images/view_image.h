// The daemon's side of view_image: reads the file, runs the confined decoder, and checks its answer.

#pragma once

#include <cstddef>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "commands/cell/launcher.h"
#include "images/wire/wire.h"
#include "workspace/root/read_check.h"
#include "workspace/root/workspace.h"

namespace cordon::images {

struct Encoding {
  image_wire::Format format = image_wire::Format::png;
  image_wire::Size size;
  size_t bytes = 0;
};

/// An image that is ready for a model.
struct View {
  std::string data;
  Encoding shown;
  Encoding original;
  /// The file is an animation, and `data` is its first frame.
  bool animated = false;
};

/// Has the confined decoder check a workspace file and fit it to `limits`. The daemon looks at no more of an
/// image than its signature, and holds the decoder's answer to the limits again.
Result<View> view_image(const workspace::Workspace& workspace, cell::Launcher& launcher,
                        const workspace::Path& path, const image_wire::Limits& limits,
                        const std::stop_token& cancelled, const workspace::ReadCheck& read_check = {});

}  // namespace cordon::images
