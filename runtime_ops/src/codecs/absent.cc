// What stands for a codec whose library the build did not find.
#include "codecs/formats.h"
#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {
namespace {

[[maybe_unused, noreturn]] void NotBuilt(const std::string& format, const char* library,
                                         const char* package) {
  throw DecodeError(format + " images need " + library +
                    ", and halfpixel was built without it. Install its headers (" + package +
                    " on Debian), and then halfpixel again");
}

}  // namespace

#if !HALFPIXEL_JPEG
[[noreturn]] static void NoJpeg() { NotBuilt("JPEG", "libjpeg-turbo", "libjpeg-dev"); }

std::array<int32_t, 3> ReadJpegShape(Bytes) { NoJpeg(); }
void DecodeJpeg(Bytes, const DecodeOptions&, Output&) { NoJpeg(); }
std::unique_ptr<RowReader> JpegRows(Bytes, const LoadOptions&) { NoJpeg(); }
void LoadJpeg(Bytes, const LoadOptions&, Canvas&) { NoJpeg(); }
#endif

#if !HALFPIXEL_PNG
[[noreturn]] static void NoPng() { NotBuilt("PNG", "libpng", "libpng-dev"); }

void DecodePng(Bytes, const DecodeOptions&, Output&) { NoPng(); }
void OpenPng(Bytes, const LoadOptions&, Canvas&) { NoPng(); }
void ImdecodePng(Bytes, const LoadOptions&, Canvas&) { NoPng(); }
#endif

#if !HALFPIXEL_WEBP
[[noreturn]] static void NoWebp() { NotBuilt("WebP", "libwebp", "libwebp-dev"); }

void DecodeWebp(Bytes, const DecodeOptions&, Output&) { NoWebp(); }
void OpenWebp(Bytes, const LoadOptions&, Canvas&) { NoWebp(); }
void ImdecodeWebp(Bytes, const LoadOptions&, Canvas&) { NoWebp(); }
#endif

}  // namespace halfpixel::codecs
