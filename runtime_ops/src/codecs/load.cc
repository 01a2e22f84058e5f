#include "codecs/load.h"

#include <new>

#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {
namespace {

using namespace std::string_view_literals;

constexpr unsigned kFormats = kPng | kJpeg | kGif | kBmp | kWebp;

// Further formats that a loader may read. They stay unknown to ImageDecoder, which gives an empty image.
constexpr struct {
  const char* name;
  std::string_view magic;
  size_t offset = 0;
} kOthers[] = {
    {"HEIC", "ftyphei"sv, 4},  {"HEIC", "ftyphev"sv, 4}, {"HEIF", "ftypmif1"sv, 4}, {"HEIF", "ftypmsf1"sv, 4},
    {"AVIF", "ftypavis"sv, 4}, {"TIFF", "II+\0"sv},      {"TIFF", "MM\0+"sv},       {"ICO", "\0\0\1\0"sv},
    {"PSD", "8BPS"sv},         {"QOI", "qoif"sv},        {"DDS", "DDS "sv},         {"OpenEXR", "v/1\1"sv},
    {"Radiance HDR", "#?R"sv},
};

}  // namespace

void Load(Bytes file, const LoadOptions& options, const Allocate& allocate) {
  for (const auto& other : kOthers) {
    if (HasAt(file, other.offset, other.magic)) RefuseFormat(other.name, kFormats);
  }
  const Format format = Identify(file, kFormats);
  const bool is_pillow = options.loader == Loader::kPillow;
  const auto load = format == kJpeg   ? (is_pillow ? OpenJpeg : ImdecodeJpeg)
                    : format == kPng  ? (is_pillow ? OpenPng : ImdecodePng)
                    : format == kWebp ? (is_pillow ? OpenWebp : ImdecodeWebp)
                    : format == kBmp  ? (is_pillow ? OpenBmp : ImdecodeBmp)
                                      : (is_pillow ? OpenGif : ImdecodeGif);
  DecodeOptions limited;
  limited.limits = options.limits;
  Output output(limited, allocate);
  try {
    Canvas canvas(output);
    load(file, options, canvas);
    canvas.Finish();
  } catch (const std::bad_alloc&) {
    throw DecodeError("out of memory while decoding the image");
  }
}

}  // namespace halfpixel::codecs
