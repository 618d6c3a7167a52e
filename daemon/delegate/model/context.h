// Trims a conversation to fit a model's context.

#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include <boost/json/value.hpp>

namespace cordon::model {

/// The start and the end of a text, and a line between them that says how much is left out. Limits below 64
/// count as 64.
std::string cut_middle(std::string_view text, size_t limit);

/// The messages to send for a conversation, in about `room` bytes of JSON. The oldest tool outputs are
/// dropped first, then the oldest steps, and then the middle of the latest step's texts. What the user said
/// always stays, and each call keeps its result, so the list may be larger than `room`.
boost::json::array fit_messages(std::span<const boost::json::object> conversation, size_t room);

}  // namespace cordon::model
