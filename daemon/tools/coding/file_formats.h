#pragma once

#include <string>
#include <string_view>

#include "tools/declare/outcome.h"
#include "workspace/files/listing.h"
#include "workspace/files/read.h"
#include "workspace/files/search.h"

// The fields and the text of the file tools' results. The adapters add warnings and the next action.
namespace cordon::tools {

Success format_excerpt(const files::ReadRequest& request, const files::Excerpt& read, bool line_numbers);
Success format_folder(const files::ListRequest& request, const files::Page<files::ListItem>& page);
Success format_files(const files::ListRequest& request, const files::Page<files::ListItem>& page);
Success format_matches(const files::SearchRequest& request, const files::Page<files::SearchItem>& page);

}  // namespace cordon::tools
