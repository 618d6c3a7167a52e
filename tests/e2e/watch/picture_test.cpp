// Draws the README's picture from a real run of `cordon watch`. `./dev picture` runs it.

#include <map>

#include "tmux.h"

namespace cordon {
namespace {

/// Turns what `tmux capture-pane -e` prints into SVG. Every character must be ASCII.
class Drawing {
 public:
  std::string of(std::string_view capture) {
    while (!capture.empty()) {
      const size_t length =
          capture[0] == '\x1b' ? capture.find('m') + 1 : std::max<size_t>(capture.find_first_of("\x1b\n"), 1);
      const std::string_view piece = capture.substr(0, length);
      capture.remove_prefix(length);
      if (piece[0] == '\x1b') {
        for (const std::string_view code : split(piece.substr(2, length - 3), ';'))
          apply(parse_integer<int>(code).value_or(0));
      } else if (piece == "\n") {
        column_ = 0;
        ++row_;
      } else {
        write(piece);
      }
    }
    return fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-size='15' "
        "font-family='DejaVu Sans Mono, Menlo, Consolas, monospace'>\n<rect width='100%' height='100%' "
        "rx='6' fill='#16181d'/>\n{2}{3}</svg>\n",
        (80 * width) + (2 * margin), (row_ * height) + (2 * margin), bars_, texts_);
  }

 private:
  static constexpr size_t width = 9;
  static constexpr size_t height = 19;
  static constexpr size_t margin = 12;

  struct Pen {
    bool is_bold = false;
    bool is_faint = false;
    bool is_bar = false;
    int color = 39;
  };

  void apply(int code) {
    if (code == 0) pen_ = {};
    pen_.is_bold |= code == 1;
    pen_.is_faint |= code == 2;
    pen_.is_bar |= code == 7;
    if (code >= 30 && code <= 39) pen_.color = code;
  }

  void write(std::string_view text) {
    const std::map<int, const char*> colors{
        {31, "#f47067"}, {32, "#6bc46d"}, {33, "#e3b341"}, {36, "#56d4dd"}, {39, "#d8dee9"}};
    const size_t top = margin + (row_ * height);
    if (pen_.is_bar && column_ == 0)
      bars_ += fmt::format("<rect x='{}' y='{}' width='{}' height='{}' fill='#d8dee9'/>\n", margin, top,
                           80 * width, height);
    // Each word has its own place, so that the columns hold in any font.
    for (const std::string_view word : split(text, ' ')) {
      if (!word.empty()) {
        texts_ += fmt::format(
            "<text x='{}' y='{}' fill='{}'{}>{}</text>\n", margin + (column_ * width), top + 14,
            pen_.is_bar     ? "#16181d"
            : pen_.is_faint ? "#8b949e"
                            : colors.at(pen_.color),
            pen_.is_bold ? " font-weight='bold'" : "", replaced(replaced(word, "&", "&amp;"), "<", "&lt;"));
      }
      column_ += word.size() + 1;
    }
    --column_;
  }

  Pen pen_;
  size_t row_ = 0;
  size_t column_ = 0;
  std::string bars_;
  std::string texts_;
};

class HeavyPicture : public InTmux {
 protected:
  HeavyPicture() { project.workspace = project.home() + "/src/app"; }
};

TEST_F(HeavyPicture, OfAnAgentThatFixesABug) {
  project.write("cart.py", "def total(prices, discount):\n    return sum(prices) - discount\n");
  project.write("test_cart.py", "from cart import total\nassert total([50], 10) == 45\n");
  project.write(".gitignore", "__pycache__\n.env\n");
  project.commit_all();
  serve();
  daemon->receive(
      daemon->send("initialize", {{"protocolVersion", "2025-06-18"},
                                  {"capabilities", boost::json::object()},
                                  {"clientInfo", {{"name", "scripted-agent"}, {"version", "1"}}}}));
  start_watch();
  daemon->exec("python3 test_cart.py");
  daemon->call("search_text", {{"query", "def total"}});
  daemon->call("read_file", {{"path", "cart.py"}});
  daemon->call("apply_patch",
               {{"patch",
                 "*** Begin Patch\n*** Update File: cart.py\n@@\n-    return sum(prices) - discount\n"
                 "+    return sum(prices) * (100 - discount) / 100\n*** End Patch\n"}});
  daemon->exec("python3 test_cart.py");
  daemon->call("git_diff");
  daemon->exec("python3 -m http.server 3000", {{"wait_for", "Serving"}});
  daemon->exec("rm -rf src");
  ASSERT_TRUE(shows(":3000.*waits  for you.*a always"));
  const char* file = std::getenv("CORDON_PICTURE");
  ASSERT_NE(file, nullptr) << "Run ./dev picture";
  support::write_file(file, Drawing().of(tmux({"capture-pane", "-p", "-e"})));
}

}  // namespace
}  // namespace cordon
