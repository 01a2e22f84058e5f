#include "codecs/webp.h"

#include "codecs/loaders/exif.h"
#include "codecs/loaders/formats.h"

namespace halfpixel::codecs {

void OpenWebp(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const WebpHeader header = ReadWebpHeader(file);
  const std::optional<WebpChunks> chunks = ReadWebpChunks(file);
  if (!chunks) DamagedWebp(kBadWebpChunks);
  const int orientation =
      options.orienting == Orienting::kIgnore ? 1 : PillowOrientation(chunks->exif, chunks->xmp);
  const Colors colors = Resolved(options.colors, header.has_alpha ? Colors::kRgba : Colors::kRgb);
  const int channels = header.has_alpha && colors == Colors::kRgba ? 4 : 3;
  ReadWebpFrames(
      header.is_animated ? file : chunks->first_frame, header, 1, channels,
      canvas.Start(header.height, header.width, FromRgb(channels, colors, kPillowGray), orientation));
}

void ImdecodeWebp(Bytes file, const LoadOptions& options, Canvas& canvas) {
  const WebpHeader header = ReadWebpHeader(file);
  // OpenCV reads no more than this before it chooses the channels, and so misses alpha that is not announced.
  constexpr size_t kHeadSize = 32;
  if (file.size < kHeadSize) DamagedWebp("the file is too short for OpenCV");
  const bool has_alpha = ReadWebpHeader({file.data, kHeadSize}).has_alpha;
  const std::optional<WebpChunks> chunks = ReadWebpChunks(file);
  const bool turns = chunks && options.orienting != Orienting::kIgnore;
  const int orientation = turns ? OpenCvOrientation(chunks->exif).value_or(1) : 1;
  const Colors colors = Resolved(options.colors, has_alpha ? Colors::kBgra : Colors::kBgr);
  const int channels = colors == Colors::kBgra ? 4 : 3;
  ReadWebpFrames(
      file, header, 1, channels,
      canvas.Start(header.height, header.width, FromRgb(channels, colors, kCvtColorGray), orientation));
}

}  // namespace halfpixel::codecs
