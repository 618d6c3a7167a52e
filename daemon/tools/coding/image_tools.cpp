// view_image.

#include "base/io.h"
#include "base/text.h"
#include "images/view_image.h"
#include "tools/coding/catalog.h"
#include "tools/coding/refusal.h"

namespace cordon::tools {
namespace {

struct ViewImageArgs {
  std::string path;
  int64_t max_bytes = 5 * mib;
  int64_t max_width = 2000;
  int64_t max_height = 2000;
  bool auto_resize = true;
};

void image_fields(Fields<images::Encoding>& fields) {
  using images::Encoding;
  fields.add("mime_type", [](const Encoding& image) { return mime_type_of(image.format); })
      .add("bytes", &Encoding::bytes)
      .add("width", [](const Encoding& image) { return image.size.width; })
      .add("height", [](const Encoding& image) { return image.size.height; });
}

std::string image_words(const images::Encoding& image) {
  return fmt::format("{}x{} {}, {} bytes", image.size.width, image.size.height, mime_type_of(image.format),
                     image.bytes);
}

struct ImageResult : ToolResult {
  std::string path;
  images::Encoding shown;
  images::Encoding original;

  bool is_resized() const { return shown.size != original.size; }

  static void declare(Fields<ImageResult>& fields) {
    fields.include(&ImageResult::shown, image_fields)
        .add("path", &ImageResult::path)
        .add("resized", &ImageResult::is_resized)
        .add("original", &ImageResult::original, image_fields);
  }

  TextBlocks to_text() const {
    std::string text = fmt::format("{}: {}", visible(path), image_words(shown));
    if (const std::string before = image_words(original); before != image_words(shown))
      text += fmt::format(" ({} from {})", is_resized() ? "resized" : "converted", before);
    return {text};
  }
};

Outcome<ImageResult> handle_view_image(const ViewImageArgs& args, const Call& call) {
  const auto path = TRY(call.engines.workspace.parse_path(args.path));
  const image_wire::Limits limits{
      .max_bytes = static_cast<size_t>(args.max_bytes),
      .box = {static_cast<uint32_t>(args.max_width), static_cast<uint32_t>(args.max_height)},
      .may_resize = args.auto_resize};
  tree::Classes classes = TRY(call.engines.classes.for_reading());
  SecretCheck secrets(call, std::move(classes));
  auto view = TRY(secrets.explain(images::view_image(call.engines.workspace, call.engines.launcher, path,
                                                     limits, call.cancelled, secrets.for_named_file())));

  ImageResult result{.path = path.str(), .shown = view.shown, .original = view.original};
  result.image = Image{std::string(mime_type_of(view.shown.format)), std::move(view.data)};
  if (view.animated) result.warnings.emplace_back("The file is an animation. This is its first frame.");
  return result;
}

}  // namespace

std::vector<Tool> image_tools() {
  const Rules side{.min = 1, .max = 20000};
  return {Declaration<ViewImageArgs>(
              {.name = "view_image",
               .title = "View image",
               .description = "Look at a PNG, JPEG, WebP or GIF file, shrunk to fit the limits.",
               .annotations = reads_only})
              .arg("path", &ViewImageArgs::path, "", {.required = true})
              .arg("max_bytes", &ViewImageArgs::max_bytes, "", {.min = 1, .max = 20 * mib})
              .arg("max_width", &ViewImageArgs::max_width, "", side)
              .arg("max_height", &ViewImageArgs::max_height, "", side)
              .arg("auto_resize", &ViewImageArgs::auto_resize)
              .handle(handle_view_image)};
}

}  // namespace cordon::tools
