// Each format as Pillow's Image.open reads it, and as OpenCV's imdecode does.
#pragma once

#include "codecs/loaders/canvas.h"

namespace halfpixel::codecs {

// For both loaders.
std::unique_ptr<RowReader> JpegRows(Bytes file, const LoadOptions& options);
void LoadJpeg(Bytes file, const LoadOptions& options, Canvas& canvas);

void OpenPng(Bytes file, const LoadOptions& options, Canvas& canvas);
void OpenWebp(Bytes file, const LoadOptions& options, Canvas& canvas);
void OpenBmp(Bytes file, const LoadOptions& options, Canvas& canvas);
void OpenGif(Bytes file, const LoadOptions& options, Canvas& canvas);

void ImdecodePng(Bytes file, const LoadOptions& options, Canvas& canvas);
void ImdecodeWebp(Bytes file, const LoadOptions& options, Canvas& canvas);
void ImdecodeBmp(Bytes file, const LoadOptions& options, Canvas& canvas);
void ImdecodeGif(Bytes file, const LoadOptions& options, Canvas& canvas);

}  // namespace halfpixel::codecs
