#include "codecs/webp.h"

#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>
#include <memory>
#include <new>

namespace halfpixel::codecs {
namespace {

void Check(VP8StatusCode status) {
  if (status == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
  if (status == VP8_STATUS_NOT_ENOUGH_DATA) DamagedWebp("the file is truncated");
  if (status != VP8_STATUS_OK) DamagedWebp("its data is corrupt");
}

Bytes FindChunk(const WebPDemuxer* demuxer, const char* type) {
  WebPChunkIterator found;
  if (!WebPDemuxGetChunk(demuxer, type, 1, &found)) return {};
  const Bytes content{found.chunk.bytes, found.chunk.size};
  WebPDemuxReleaseChunkIterator(&found);
  return content;
}

void ReadStill(Bytes file, const WebpHeader& header, int channels, uint8_t* out) {
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config))
    throw DecodeError("libwebp is not the release that halfpixel was built for");
  config.output.colorspace = channels == 3 ? MODE_RGB : MODE_RGBA;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {out, static_cast<int>(header.width * channels),
                          static_cast<size_t>(header.height * header.width * channels)};
  Check(WebPDecode(file.data, file.size, &config));
}

void ReadAnimation(Bytes file, const WebpHeader& header, int64_t frames, int channels, uint8_t* out) {
  const WebPData data{file.data, file.size};
  const std::unique_ptr<WebPAnimDecoder, void (*)(WebPAnimDecoder*)> decoder(
      WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
  WebPAnimInfo info;
  if (!decoder || !WebPAnimDecoderGetInfo(decoder.get(), &info) || info.canvas_height != header.height ||
      info.canvas_width != header.width) {
    DamagedWebp(kBadWebpChunks);
  }
  const int64_t pixels = header.height * header.width;
  for (int64_t frame = 0; frame < frames; ++frame, out += pixels * channels) {
    uint8_t* rgba;
    int time;
    if (!WebPAnimDecoderGetNext(decoder.get(), &rgba, &time)) DamagedWebp("a frame's data is corrupt");
    if (channels == 4) std::memcpy(out, rgba, 4 * pixels);
    for (int64_t i = 0; channels == 3 && i < pixels; ++i) std::memcpy(out + 3 * i, rgba + 4 * i, 3);
  }
}

}  // namespace

WebpHeader ReadWebpHeader(Bytes file) {
  if (!HasAt(file, 0, "RIFF")) DamagedWebp("it has no RIFF header");
  WebPBitstreamFeatures features;
  Check(WebPGetFeatures(file.data, file.size, &features));
  return {features.height, features.width, features.has_alpha != 0, features.has_animation != 0};
}

std::optional<WebpChunks> ReadWebpChunks(Bytes file) {
  const WebPData data{file.data, file.size};
  const std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> demuxer(WebPDemux(&data), WebPDemuxDelete);
  WebPIterator frame;
  if (!demuxer || !WebPDemuxGetFrame(demuxer.get(), 1, &frame)) return std::nullopt;
  const Bytes first{frame.fragment.bytes, frame.fragment.size};
  WebPDemuxReleaseIterator(&frame);
  return WebpChunks{WebPDemuxGetI(demuxer.get(), WEBP_FF_FRAME_COUNT), FindChunk(demuxer.get(), "EXIF"),
                    FindChunk(demuxer.get(), "XMP "), first};
}

void ReadWebpFrames(Bytes file, const WebpHeader& header, int64_t frames, int channels, uint8_t* out) {
  header.is_animated ? ReadAnimation(file, header, frames, channels, out)
                     : ReadStill(file, header, channels, out);
}

// As TensorFlow does, which converts no colours.
void DecodeWebp(Bytes file, const DecodeOptions& options, Output& output) {
  if (options.sample != Sample::kUint8) throw DecodeError("a WebP decodes only to uint8");
  const WebpHeader header = ReadWebpHeader(file);
  const int stated = header.has_alpha ? 4 : 3, channels = header.is_animated ? 4 : stated;
  if (options.channels && (options.channels != stated || options.channels != channels)) {
    throw DecodeError("this WebP decodes only to its own channels, and not to " +
                      std::to_string(options.channels) + ": ask for 0");
  }
  options.limits.CheckPixels(header.height, header.width);
  int64_t frames = 1;
  if (header.is_animated) {
    const std::optional<WebpChunks> chunks = ReadWebpChunks(file);
    if (!chunks) DamagedWebp(kBadWebpChunks);
    options.limits.CheckFrames(frames = chunks->frames);
  }
  uint8_t* out = output.Animation("WebP", frames, header.height, header.width, channels);
  ReadWebpFrames(file, header, options.frames == Frames::kFirst ? 1 : frames, channels, out);
}

}  // namespace halfpixel::codecs
