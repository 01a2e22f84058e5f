#include "codecs/load.h"

#include <new>

#include "codecs/formats.h"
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

Format LoadableFormat(Bytes file) {
  for (const auto& other : kOthers) {
    if (HasAt(file, other.offset, other.magic)) RefuseFormat(other.name, kFormats);
  }
  return Identify(file, kFormats);
}

}  // namespace

std::unique_ptr<RowReader> OpenRows(Bytes file, const LoadOptions& options) {
  if (LoadableFormat(file) != kJpeg) return nullptr;
  std::unique_ptr<RowReader> rows = JpegRows(file, options);
  CheckLimits(rows->image(), options.limits);
  return rows;
}

void Load(Bytes file, const LoadOptions& options, const Allocate& allocate) {
  const Format format = LoadableFormat(file);
  const bool is_pillow = options.loader == Loader::kPillow;
  const auto load = format == kJpeg   ? LoadJpeg
                    : format == kPng  ? (is_pillow ? OpenPng : ImdecodePng)
                    : format == kWebp ? (is_pillow ? OpenWebp : ImdecodeWebp)
                    : format == kBmp  ? (is_pillow ? OpenBmp : ImdecodeBmp)
                                      : (is_pillow ? OpenGif : ImdecodeGif);
  try {
    Canvas canvas(options.limits, allocate);
    load(file, options, canvas);
    canvas.Finish();
  } catch (const std::bad_alloc&) {
    throw DecodeError("out of memory while decoding the image");
  }
}

}  // namespace halfpixel::codecs
