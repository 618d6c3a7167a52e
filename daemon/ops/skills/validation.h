#pragma once

#include <span>

#include "ops/skills/places.h"
#include "ops/skills/scan.h"

namespace cordon::skills {

/// Reads skills afresh, for their findings, which come sorted. Each path is a SKILL.md, a skill's folder or a
/// folder of skills. With none, it reads all of `roots`.
Result<Scan> validate(const workspace::Workspace& workspace, std::span<const workspace::Path> paths,
                      const Roots& roots, const workspace::ReadCheck& read_check);

}  // namespace cordon::skills
