// What the decoder of each format implements, and the output that it writes to.
#pragma once

#include <string_view>

#include "codecs/decode.h"

namespace halfpixel::codecs {

class Output {
 public:
  Output(const DecodeOptions& options, const Allocate& allocate) : options_(options), allocate_(allocate) {}

  // Throws if a frame of this size, as stored in the file, is past the limit.
  void CheckPixels(int64_t height, int64_t width) const;
  void CheckFrames(int64_t frames) const;
  void CheckBytes(int64_t bytes) const;

  // Room for an image. A decoder fills it from the start with samples of 8 or 16 bits, then widens them.
  uint8_t* Image(int64_t height, int64_t width, int channels);
  uint8_t* Animation(const char* format, int64_t frames, int64_t height, int64_t width, int channels);

  // From 8 bits: uint16 is v * 256, and float32 is v / 255.
  void WidenByShifting();
  // From 8 or 16 bits: uint16 reaches 65535, and float32 is that over 65535.
  void WidenByStretching(int bits);

 private:
  uint8_t* Reserve(const std::vector<int64_t>& shape);

  const DecodeOptions& options_;
  const Allocate& allocate_;
  uint8_t* data_ = nullptr;
  size_t samples_ = 0;
};

void DecodePng(Bytes file, const DecodeOptions& options, Output& output);
void DecodeJpeg(Bytes file, const DecodeOptions& options, Output& output);
void DecodeGif(Bytes file, const DecodeOptions& options, Output& output);
void DecodeBmp(Bytes file, const DecodeOptions& options, Output& output);
void DecodeWebp(Bytes file, const DecodeOptions& options, Output& output);

// By the file's first bytes. Throws unless it is one of `formats`.
Format Identify(Bytes file, unsigned formats);
[[noreturn]] void RefuseFormat(const std::string& name, unsigned formats);

inline std::string_view TextOf(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data), bytes.size};
}
inline Bytes BytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}
inline Bytes From(Bytes bytes, size_t at) { return {bytes.data + at, bytes.size - at}; }
inline bool HasAt(Bytes bytes, size_t at, std::string_view text) {
  return at <= bytes.size && TextOf(bytes).substr(at, text.size()) == text;
}

inline uint32_t BigEndian16(const uint8_t* p) { return p[0] << 8 | p[1]; }
inline uint32_t LittleEndian16(const uint8_t* p) { return p[0] | p[1] << 8; }
inline uint32_t LittleEndian32(const uint8_t* p) { return LittleEndian16(p) | LittleEndian16(p + 2) << 16; }
inline uint32_t BigEndian32(const uint8_t* p) { return uint32_t{p[0]} << 24 | p[1] << 16 | p[2] << 8 | p[3]; }

}  // namespace halfpixel::codecs
