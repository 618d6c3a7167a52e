#include "patch/match/matcher.h"

#include <algorithm>
#include <bitset>
#include <map>

#include "base/encoding.h"
#include "base/text.h"

namespace cordon::patch {
namespace {

/// Typographic characters that a model tends to write in their ASCII form, or the other way round.
constexpr auto punctuation_folds = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\u2010\u2011\u2012\u2013\u2014\u2015\u2212", "-"},
    {"\u2018\u2019\u201A\u201B\u2032", "'"},
    {"\u201C\u201D\u201E\u201F\u2033", "\""},
    {"\u2026", "..."},
    {"\u00A0\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200A\u202F\u205F\u3000", " "},
    {"\u200B\uFEFF", ""},
});

bool is_past_ascii(char byte) {
  return static_cast<unsigned char>(byte) >= 0x80;
}

std::string_view fold_character(std::string_view character) {
  if (character.size() == 1) return character;
  for (const auto& [characters, plain] : punctuation_folds) {
    if (characters.contains(character)) return plain;
  }
  return character;
}

bool is_word_byte(char byte) {
  return std::isalnum(static_cast<unsigned char>(byte)) != 0 || byte == '_' || is_past_ascii(byte);
}

bool splits_a_word(std::string_view line, size_t at) {
  return at > 0 && at < line.size() && is_word_byte(line[at - 1]) && is_word_byte(line[at]);
}

/// Knuth, Morris and Pratt's table: the longest proper border of each prefix.
std::vector<size_t> borders_of(const std::vector<uint32_t>& ids) {
  std::vector<size_t> borders(ids.size() + 1, 0);
  for (size_t i = 1, length = 0; i < ids.size(); ++i) {
    while (length > 0 && ids[i] != ids[length]) length = borders[length];
    if (ids[i] == ids[length]) ++length;
    borders[i + 1] = length;
  }
  return borders;
}

using LetterPairs = std::bitset<1024>;

LetterPairs letter_pairs(std::string_view text) {
  text = trim(text).substr(0, 200);
  LetterPairs pairs;
  for (size_t i = 1; i < text.size(); ++i) {
    pairs.set((static_cast<unsigned char>(text[i - 1]) * 37U + static_cast<unsigned char>(text[i])) %
              pairs.size());
  }
  return pairs;
}

}  // namespace

std::string_view normalize_line(std::string_view line, Level level, std::string& buffer) {
  if (level == Level::exact) return line;
  if (level == Level::trailing_space) return line.substr(0, line.find_last_not_of(" \t\v\f\r") + 1);
  if (level == Level::indentation || std::ranges::none_of(line, is_past_ascii)) return trim(line);
  buffer.clear();
  while (!line.empty()) {
    const size_t length = std::max<size_t>(utf8_sequence_length(line), 1);
    buffer += fold_character(line.substr(0, length));
    line.remove_prefix(length);
  }
  buffer = composed(buffer);
  return trim(buffer);
}

Matcher::Matcher(const history::Lines& lines, std::span<const Hunk> hunks)
    : lines_(lines),
      hunks_(hunks),
      budget_(1'000'000 + 32 * lines.size() + lines.bytes(0, lines.size()).size()) {}

const Matcher::Index& Matcher::index(Level level) {
  std::optional<Index>& cached = indexes_.at(static_cast<size_t>(level));
  if (cached) return *cached;
  Index& index = cached.emplace();
  std::string buffer;
  const auto learn = [&](std::string_view line) {
    buffer.clear();
    std::string_view key = normalize_line(line, level, buffer);
    if (!buffer.empty()) key = index.folded.emplace_back(key);
    index.ids.try_emplace(key, index.ids.size() + 1);
  };
  for (const Hunk& hunk : hunks_) {
    learn(hunk.heading);
    std::ranges::for_each(hunk.anchors, learn);
    std::ranges::for_each(hunk.lines, learn, &HunkLine::text);
  }
  index.places.resize(index.ids.size() + 1);
  index.file.resize(lines_.size());
  for (uint32_t line = 0; line < lines_.size(); ++line) {
    const auto found = index.ids.find(normalize_line(lines_[line], level, buffer));
    if (found == index.ids.end()) continue;
    index.file[line] = found->second;
    index.places[found->second].push_back(line);
  }
  return index;
}

std::vector<uint32_t> Matcher::ids_of(Pattern pattern, Level level) {
  const Index& known = index(level);
  std::string buffer;
  std::vector<uint32_t> ids;
  ids.reserve(pattern.size());
  for (const std::string_view line : pattern)
    ids.push_back(known.ids.at(normalize_line(line, level, buffer)));
  return ids;
}

bool Matcher::matches_at(Pattern pattern, Level level, size_t start) const {
  if (start > lines_.size() || pattern.size() > lines_.size() - start) return false;
  std::string ours;
  std::string theirs;
  return std::ranges::all_of(pattern, [&](std::string_view line) {
    return normalize_line(line, level, ours) == normalize_line(lines_[start++], level, theirs);
  });
}

std::vector<size_t> Matcher::find(Pattern pattern, Level level, size_t from, size_t limit) {
  std::vector<size_t> starts;
  if (exhausted()) return starts;
  const Index& known = index(level);
  const std::vector<uint32_t> ids = ids_of(pattern, level);
  const std::vector<size_t> borders = borders_of(ids);
  const auto rarest = std::ranges::min_element(ids, {}, [&](uint32_t id) { return known.places[id].size(); });
  const size_t rarest_offset = rarest - ids.begin();
  const std::vector<uint32_t>& places = known.places[*rarest];

  auto place = std::ranges::lower_bound(places, from + rarest_offset);
  for (size_t line = from, matched = 0; line < known.file.size() && starts.size() < limit; ++line, ++work_) {
    // With no partial match alive, the next one has to include the pattern's rarest line.
    if (matched == 0) {
      while (place != places.end() && *place < line + rarest_offset) ++place;
      if (place == places.end()) break;
      line = *place - rarest_offset;
    }
    while (matched > 0 && known.file[line] != ids[matched]) matched = borders[matched];
    if (known.file[line] == ids[matched]) ++matched;
    if (matched < ids.size()) continue;
    starts.push_back(line + 1 - matched);
    matched = borders[matched];
  }
  return starts;
}

std::vector<size_t> Matcher::find_part(std::string_view text) {
  std::vector<size_t> found;
  for (size_t line = 0; line < lines_.size() && !exhausted(); ++line, ++work_) {
    const std::string_view whole = lines_[line];
    work_ += whole.size() / 16;
    for (size_t at = whole.find(text); at != std::string_view::npos && !exhausted();
         at = whole.find(text, at + 1), ++work_) {
      if (splits_a_word(whole, at) || splits_a_word(whole, at + text.size())) continue;
      found.push_back(line);
      break;
    }
  }
  return found;
}

std::optional<size_t> Matcher::find_similar_line(std::string_view text, size_t from) {
  constexpr size_t most_lines = 200'000;
  const LetterPairs wanted = letter_pairs(text);
  std::optional<size_t> best;
  double best_share = 0.4;
  for (size_t line = from; line < std::min(lines_.size(), from + most_lines); ++line) {
    const LetterPairs pairs = letter_pairs(lines_[line]);
    const auto share = static_cast<double>((pairs & wanted).count()) /
                       static_cast<double>(std::max<size_t>((pairs | wanted).count(), 1));
    if (share <= best_share) continue;
    best = line;
    best_share = share;
  }
  return best;
}

std::optional<size_t> Matcher::find_nearest(Pattern pattern, size_t from) {
  constexpr size_t most_voters = 200;
  constexpr size_t most_places = 500;
  const Index& known = index(Level::punctuation);
  const std::vector<uint32_t> ids =
      ids_of(pattern.first(std::min(pattern.size(), most_voters)), Level::punctuation);
  std::map<size_t, size_t> votes;
  size_t longest = 0;
  for (size_t i = 0; i < ids.size(); ++i) {
    const size_t length = trim(pattern[i]).size();
    if (length > trim(pattern[longest]).size()) longest = i;
    const std::vector<uint32_t>& places = known.places[ids[i]];
    auto place = std::ranges::lower_bound(places, from);
    for (size_t n = 0; length > 0 && place != places.end() && n < most_places; ++place, ++n) {
      votes[*place - std::min<size_t>(*place, i)] += length;
    }
  }
  const auto best = std::ranges::max_element(votes, {}, [](const auto& vote) { return vote.second; });
  // A shared brace says less than one line that is nearly the same.
  if (best != votes.end() && best->second * 2 >= trim(pattern[longest]).size()) return best->first;
  if (const auto line = find_similar_line(pattern[longest], from)) return *line - std::min(*line, longest);
  return best == votes.end() ? std::nullopt : std::optional(best->first);
}

size_t count_letters(std::string_view text) {
  return std::ranges::count_if(text,
                               [](unsigned char byte) { return std::isalnum(byte) != 0 || byte > 0x7F; });
}

}  // namespace cordon::patch
