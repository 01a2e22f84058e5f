// JPEG, as TensorFlow reads it.
#include <algorithm>
#include <cstring>

#include "codecs/jpeg_decompressor.h"

namespace halfpixel::codecs {
namespace {

// Returns the number of channels that the caller gets.
int Configure(Decompressor& jpeg, const DecodeOptions& options) {
  jpeg_decompress_struct& info = jpeg.info;
  const int channels = options.channels ? options.channels : std::min(info.num_components, 3);
  const bool is_cmyk = info.jpeg_color_space == JCS_CMYK || info.jpeg_color_space == JCS_YCCK;
  if (channels == 2) DamagedJpeg("it has two components");
  if (channels == 1 && is_cmyk) throw DecodeError("a CMYK JPEG decodes to 0 or 3 channels, not 1");
  info.out_color_space = channels == 1 ? JCS_GRAYSCALE : is_cmyk ? JCS_CMYK : JCS_RGB;
  info.dct_method = options.jpeg.accurate_dct ? JDCT_ISLOW : JDCT_IFAST;
  info.do_fancy_upsampling = options.jpeg.fancy_upsampling ? TRUE : FALSE;
  info.scale_num = 1;
  info.scale_denom = options.jpeg.shrink;
  jpeg.Guarded([&] { jpeg_calc_output_dimensions(&info); });
  return channels;
}

Window CheckedWindow(const JpegOptions& options, int64_t height, int64_t width) {
  const Window w = options.window.value_or(Window{0, 0, height, width});
  if (w.top < 0 || w.left < 0 || w.height <= 0 || w.width <= 0 || w.height > height - w.top ||
      w.width > width - w.left) {
    throw DecodeError("the crop window [" + std::to_string(w.top) + ", " + std::to_string(w.left) + ", " +
                      std::to_string(w.height) + ", " + std::to_string(w.width) +
                      "] is empty or outside the image, of height " + std::to_string(height) + " and width " +
                      std::to_string(width));
  }
  return w;
}

// Shrinking doubles the blocks of such a component, and TensorFlow then interpolates only half of a window's
// width. The rest of its result is whatever its memory held.
void RefuseUndefinedWindow(const jpeg_decompress_struct& info, const JpegOptions& options,
                           const Window& window) {
  if (window.width == info.output_width || !options.fancy_upsampling) return;
  for (int index = 0; index < info.num_components; ++index) {
    const jpeg_component_info& component = info.comp_info[index];
    if (index > 0 && info.jpeg_color_space == JCS_YCbCr && info.out_color_space == JCS_GRAYSCALE) return;
    const int across = info.max_h_samp_factor / component.h_samp_factor;
    const int down = info.max_v_samp_factor / component.v_samp_factor;
    if ((options.shrink == 2 && across * down >= 8 && across != 3 && down != 3) ||
        (options.shrink == 4 && across * down == 8)) {
      throw DecodeError("a JPEG whose colour is subsampled " + std::to_string(across) + " x " +
                        std::to_string(down) + " cannot be both cropped and shrunk by " +
                        std::to_string(options.shrink) +
                        ": TensorFlow's pixels are undefined. Decode it whole, or without fancy upscaling");
    }
  }
}

// Spares the allocation of a large image that is sure to be refused.
void RefuseLargeIfTruncated(Decompressor& jpeg, const JpegOptions& options) {
  const jpeg_decompress_struct& info = jpeg.info;
  if (options.recover_truncated || options.min_fraction < 1 || options.window) return;
  if (int64_t{info.image_height} * info.image_width < 1 << 24) return;
  const JOCTET* scans = info.src->next_input_byte;
  const JOCTET* end = scans + info.src->bytes_in_buffer;
  if (std::search(scans, end, std::begin(kEndMarker), std::end(kEndMarker)) == end)
    DamagedJpeg(jpeg.kTruncated);
}

void CmykToRgb(const uint8_t* in, int64_t width, bool stored_inverted, uint8_t* out) {
  const int flip = stored_inverted ? 0 : 255;
  for (int64_t x = 0; x < width; ++x, in += 4, out += 3) {
    for (int c = 0; c < 3; ++c) out[c] = (in[c] ^ flip) * (in[3] ^ flip) / 255;
  }
}

// Returns the first column of MCUs that is decoded.
JDIMENSION CropColumns(jpeg_decompress_struct& info, const Window& window) {
  JDIMENSION left = window.left, width = window.width;
  jpeg_crop_scanline(&info, &left, &width);
  return left * info.scale_denom / (DCTSIZE * (info.num_components == 1 ? 1 : info.max_h_samp_factor));
}

void SkipTopRows(jpeg_decompress_struct& info, JDIMENSION count) {
  if (LIBJPEG_TURBO_VERSION_NUMBER >= 2000006 || info.do_fancy_upsampling) {
    jpeg_skip_scanlines(&info, count);
    return;
  }
  // Earlier releases crash in that call.
  const JSAMPARRAY row = info.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&info), JPOOL_IMAGE,
                                                info.image_width * info.output_components, 1);
  while (count > 0 && jpeg_read_scanlines(&info, row, 1)) --count;
}

// Returns how many of the window's rows were there.
int64_t ReadRows(Decompressor& jpeg, const Window& window, int64_t whole_width, int channels, uint8_t* out) {
  jpeg_decompress_struct& info = jpeg.info;
  // libjpeg moves a window's left edge back to a block boundary.
  const int64_t margin = (info.output_width - window.width) * info.output_components;
  const bool is_cmyk = info.out_color_space == JCS_CMYK;
  // Without fancy upsampling, releases before 2.1.3 write a whole row's length for a window's.
  const bool may_overrun = !info.do_fancy_upsampling && window.width < whole_width;
  std::vector<uint8_t> scratch(margin || is_cmyk || may_overrun ? whole_width * info.output_components : 0);
  const int64_t stride = window.width * channels;
  return jpeg.Guarded([&] {
    for (int64_t y = 0; y < window.height; ++y) {
      uint8_t* row = out + y * stride;
      JSAMPROW target = scratch.empty() ? row : scratch.data();
      if (jpeg_read_scanlines(&info, &target, 1) == 0) return y;
      if (is_cmyk) {
        CmykToRgb(target + margin, window.width, info.saw_Adobe_marker, row);
      } else if (target != row) {
        std::memcpy(row, target + margin, stride);
      }
    }
    return window.height;
  });
}

}  // namespace

std::array<int32_t, 3> ReadJpegShape(Bytes file) {
  Decompressor jpeg(file, AtEnd::kFail);
  jpeg.ReadHeader();
  const jpeg_decompress_struct& info = jpeg.info;
  return {static_cast<int32_t>(info.image_height), static_cast<int32_t>(info.image_width),
          info.num_components};
}

void DecodeJpeg(Bytes file, const DecodeOptions& options, Output& output) {
  if (options.channels == 4) throw DecodeError("a JPEG decodes to 0, 1 or 3 channels, not 4");
  Decompressor jpeg(file, options.jpeg.recover_truncated ? AtEnd::kRecover : AtEnd::kFail);
  jpeg_decompress_struct& info = jpeg.info;
  jpeg.ReadHeader();
  options.limits.CheckPixels(info.image_height, info.image_width);
  const int channels = Configure(jpeg, options);
  const int64_t whole_width = info.output_width;
  const Window window = CheckedWindow(options.jpeg, info.output_height, whole_width);
  RefuseUndefinedWindow(info, options.jpeg, window);
  RefuseLargeIfTruncated(jpeg, options.jpeg);
  uint8_t* out = output.Image(window.height, window.width, channels);

  jvirt_barray_ptr* planes = jpeg.Start();
  const bool smooths = planes && jpeg.smoother.Prepare();
  jpeg.Guarded([&] {
    const JDIMENSION first_unit = options.jpeg.window ? CropColumns(info, window) : 0;
    if (smooths) jpeg.smoother.Smooth(planes, first_unit, BlockSmoother::Edges::kRelease2);
    if (options.jpeg.window) SkipTopRows(info, window.top);
  });
  const int64_t rows = ReadRows(jpeg, window, whole_width, channels, out);
  jpeg.Guarded([&] {
    if (options.jpeg.window && info.output_scanline < info.output_height) {
      jpeg_skip_scanlines(&info, info.output_height - window.top - window.height);
    }
    if (rows == window.height && !planes) jpeg_finish_decompress(&info);
  });
  if (static_cast<float>(rows) / window.height < std::min(1.0f, options.jpeg.min_fraction)) {
    DamagedJpeg(jpeg.kTruncated);
  }
  const int64_t stride = window.width * channels;
  std::memset(out + rows * stride, 0, (window.height - rows) * stride);
  output.WidenByShifting();
}

}  // namespace halfpixel::codecs
