#include "ops/registry.h"

// To add an op, write `OpDefinition Define<Name>()` in a file of this folder and name it here.
// clang-format off
#define HALFPIXEL_FOR_EACH_OP(OP) \
  OP(CastHalfAway) \
  OP(CropAndResizeBilinear) \
  OP(CropAndResizeNearest) \
  OP(CropWindows) \
  OP(Float64) \
  OP(FusedFloat32) \
  OP(FusedUint8) \
  OP(ResizeBilinear) \
  OP(ResizeBilinearBordered) \
  OP(ResizeBilinearInteger) \
  OP(ResizeBilinearIntegerBordered) \
  OP(ResizeFixedPoint) \
  OP(ResizeFixedPointWide) \
  OP(ResizeMeanFixedPoint) \
  OP(ResizeMeanRounded) \
  OP(ResizeNearest) \
  OP(ResizeSeparable) \
  OP(ResizeSeparableRounded) \
  OP(ResizeVolume) \
  OP(ResizeVolumeNearest) \
  OP(ResizeWindowMean) \
  OP(SnappedCrop) \
  OP(SnappedCropBilinear) \
  OP(SnappedCropNearest) \
  OP(WarpBicubic) \
  OP(WarpBilinear) \
  OP(WarpNearest)

// The ops that need the image libraries.
#if HALFPIXEL_CODECS
#define HALFPIXEL_FOR_EACH_CODEC_OP(OP) \
  OP(DecodeUint8) \
  OP(DecodeUint16) \
  OP(DecodeFloat32) \
  OP(DecodeWindow) \
  OP(DecodeBase64) \
  OP(DecodeRaw) \
  OP(ExampleCounts) \
  OP(ExampleFloat32) \
  OP(ExampleInt64) \
  OP(ExampleString) \
  OP(FileHead) \
  OP(FusedFile) \
  OP(JpegShape) \
  OP(LoadImage) \
  OP(ImageDecoder)
#else
#define HALFPIXEL_FOR_EACH_CODEC_OP(OP)
#endif
// clang-format on

namespace halfpixel {

#define HALFPIXEL_DECLARE(name) OpDefinition Define##name();
HALFPIXEL_FOR_EACH_OP(HALFPIXEL_DECLARE)
HALFPIXEL_FOR_EACH_CODEC_OP(HALFPIXEL_DECLARE)

const std::vector<OpDefinition>& AllOps() {
#define HALFPIXEL_DEFINE(name) Define##name(),
  // Never destroyed: a runtime's threads may still be using it while the process exits.
  static const auto* const ops = new std::vector<OpDefinition>{
      HALFPIXEL_FOR_EACH_OP(HALFPIXEL_DEFINE) HALFPIXEL_FOR_EACH_CODEC_OP(HALFPIXEL_DEFINE)};
  return *ops;
}

const OpDefinition* FindOp(const std::string& name) {
  for (const OpDefinition& definition : AllOps()) {
    if (name == definition.name) return &definition;
  }
  return nullptr;
}

}  // namespace halfpixel
