#include <algorithm>
#include <cstring>

#include "codecs/jpeg_decompressor.h"

namespace halfpixel::codecs {
namespace {

// libjpeg takes the edges of a crop for the image's when it interpolates colours.
constexpr int64_t kCropMargin = 8;

// Whether the scan runs up to the end of the image, with no marker between but restarts.
// Wrong codes within a scan are only warnings.
bool EndsCleanly(const jpeg_source_mgr& source) {
  const JOCTET *at = source.next_input_byte, *end = at + source.bytes_in_buffer;
  while ((at = static_cast<const JOCTET*>(std::memchr(at, 0xff, end - at))) && ++at < end) {
    if (*at != 0 && *at != 0xff && (*at & ~7) != JPEG_RST0) return *at == JPEG_EOI;
  }
  return false;
}

}  // namespace

JpegReader::JpegReader(Bytes file, bool checks_end)
    : jpeg_(std::make_unique<Decompressor>(file, AtEnd::kSuspend)), checks_end_(checks_end) {
  jpeg_->ReadHeader();
  if (jpeg_->info.jpeg_color_space == JCS_UNKNOWN)
    DamagedJpeg("it has " + std::to_string(components()) + " components");
}

JpegReader::~JpegReader() = default;

int64_t JpegReader::height() const { return jpeg_->info.image_height; }

int64_t JpegReader::width() const { return jpeg_->info.image_width; }

int JpegReader::components() const { return jpeg_->info.num_components; }

void JpegReader::Start(JpegColors colors, int64_t first_column, int64_t columns) {
  jpeg_decompress_struct& info = jpeg_->info;
  constexpr J_COLOR_SPACE kSpaces[] = {JCS_GRAYSCALE, JCS_RGB, JCS_EXT_BGR, JCS_CMYK};
  info.out_color_space = kSpaces[static_cast<int>(colors)];
  info.dct_method = JDCT_ISLOW;
  jvirt_barray_ptr* planes = jpeg_->Start();
  const bool smooths = planes && jpeg_->smoother.Prepare();
  JDIMENSION left = std::max<int64_t>(first_column - kCropMargin, 0);
  JDIMENSION count = std::min(first_column + columns + kCropMargin, width()) - left;
  jpeg_->Guarded([&] {
    if (smooths) jpeg_->smoother.Smooth(planes, 0, BlockSmoother::Edges::kRelease3);
    jpeg_crop_scanline(&info, &left, &count);
  });
  may_skip_ = jpeg_input_complete(&info) || EndsCleanly(*info.src);
  row_.resize(count * info.output_components);
  offset_ = (first_column - left) * info.output_components;
  length_ = columns * info.output_components;
}

void JpegReader::Read(int64_t row, uint8_t* target) {
  jpeg_decompress_struct& info = jpeg_->info;
  if (may_skip_ && info.output_scanline == 0 && row > 0)
    jpeg_->Guarded([&] { jpeg_skip_scanlines(&info, row); });
  while (info.output_scanline < row) ReadNext(row_.data());
  if (length_ == row_.size()) return ReadNext(target);
  ReadNext(row_.data());
  std::memcpy(target, row_.data() + offset_, length_);
}

void JpegReader::Finish() {
  if (may_skip_) return;
  while (jpeg_->info.output_scanline < height()) ReadNext(row_.data());
  if (checks_end_) jpeg_->Guarded([&] { jpeg_finish_decompress(&jpeg_->info); });
}

void JpegReader::ReadNext(uint8_t* target) {
  if (jpeg_->Guarded([&] { return jpeg_read_scanlines(&jpeg_->info, &target, 1); }) == 0)
    DamagedJpeg(jpeg_->kTruncated);
}

}  // namespace halfpixel::codecs
