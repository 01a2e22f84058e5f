// What the decoder of each format implements, and the output that it writes to.
#pragma once

#include "codecs/decode.h"

namespace halfpixel::codecs {

class Output {
 public:
  Output(const DecodeOptions& options, const Allocate& allocate) : options_(options), allocate_(allocate) {}

  // Room for an image. A decoder fills it from the start with samples of 8 or 16 bits, then widens them.
  uint8_t* Image(int64_t height, int64_t width, int channels);
  uint8_t* Animation(const char* format, int64_t frames, int64_t height, int64_t width, int channels);

  // From 8 bits: uint16 is v * 256, and float32 is v / 255.
  void WidenByShifting();
  // From 8 or 16 bits: uint16 reaches 65535, and float32 is that over 65535.
  void WidenByStretching(int bits);

 private:
  uint8_t* Reserve(const Shape& shape);

  const DecodeOptions& options_;
  const Allocate& allocate_;
  uint8_t* data_ = nullptr;
  int64_t samples_ = 0;
};

void DecodePng(Bytes file, const DecodeOptions& options, Output& output);
void DecodeJpeg(Bytes file, const DecodeOptions& options, Output& output);
void DecodeGif(Bytes file, const DecodeOptions& options, Output& output);
void DecodeBmp(Bytes file, const DecodeOptions& options, Output& output);
void DecodeWebp(Bytes file, const DecodeOptions& options, Output& output);

// By the file's first bytes. Throws unless it is one of `formats`.
Format Identify(Bytes file, unsigned formats);
[[noreturn]] void RefuseFormat(const std::string& name, unsigned formats);

}  // namespace halfpixel::codecs
