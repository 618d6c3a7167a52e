// The upper part of the screen: the bar about the workspace, and the list.

#pragma once

#include <vector>

#include "cli/watch/board.h"
#include "cli/watch/terminal.h"

namespace cordon::watch {

Line header_line(const Board& board, const workspace::Workspace& workspace);

/// `rows` lines that include the selected item.
std::vector<Line> list_lines(const Board& board, size_t rows);

}  // namespace cordon::watch
