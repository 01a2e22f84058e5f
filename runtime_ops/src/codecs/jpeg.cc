// JPEG, through libjpeg-turbo.
#include "codecs/jpeg.h"

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <new>

#include "codecs/jpeg_library.h"
#include "codecs/jpeg_smoothing.h"

namespace halfpixel::codecs {
namespace {

// Each scan of a progressive file visits every block, however few bytes it has. Encoders write about ten.
constexpr int kMaxScans = 500;
// Recovery rereads the file's tail, which never ends on some files. No marker or block needs this many.
constexpr int kMaxRereads = 1 << 20;
constexpr JOCTET kEndMarker[] = {0xff, JPEG_EOI};

bool IsLossless(int frame_marker) { return frame_marker == 0xc3 || frame_marker == 0xcb; }

// What happens where the data runs out.
enum class AtEnd { kFail, kRecover, kSuspend };

class Decompressor {
 public:
  Decompressor(Bytes file, AtEnd at_end)
      : recover_(at_end == AtEnd::kRecover), suspends_(at_end == AtEnd::kSuspend) {
    info.err = jpeg_std_error(&errors_);
    info.client_data = this;
    errors_.error_exit = [](j_common_ptr state) { Of(state).Fail(nullptr); };
    errors_.emit_message = [](j_common_ptr state, int) { Of(state).OnMessage(); };
    progress_.progress_monitor = [](j_common_ptr state) { Of(state).LimitScans(); };
    source_.next_input_byte = file.data;
    source_.bytes_in_buffer = file.size;
    source_.init_source = source_.term_source = [](j_decompress_ptr) {};
    source_.fill_input_buffer = [](j_decompress_ptr state) { return Of(state).PastTheEnd(); };
    source_.skip_input_data = [](j_decompress_ptr state, long count) { Of(state).Skip(count); };
    source_.resync_to_restart = [](j_decompress_ptr state, int wanted) {
      const boolean found = jpeg_resync_to_restart(state, wanted);
      if (state->unread_marker == 0) Of(state).smoother.OnRestart();
      return found;
    };
  }
  Decompressor(const Decompressor&) = delete;
  ~Decompressor() { jpeg_destroy_decompress(&info); }

  // Turns libjpeg's errors into exceptions. They jump out of `calls`, which must own nothing.
  template <typename Calls>
  auto Guarded(Calls calls) {
    if (setjmp(jump_)) ThrowFailure();
    return calls();
  }

  void ReadHeader() {
    const int status = Guarded([&] {
      jpeg_create_decompress(&info);
      info.src = &source_;
      info.progress = &progress_;
      return jpeg_read_header(&info, TRUE);
    });
    if (status == JPEG_SUSPENDED) DamagedJpeg(kTruncated);
    if (info.data_precision != 8) DamagedJpeg(kNot8Bits);
  }

  // Returns the coefficients if the file is progressive, which is then read to its end.
  jvirt_barray_ptr* Start() {
    info.buffered_image = info.progressive_mode;
    info.do_block_smoothing = FALSE;
    return Guarded([&]() -> jvirt_barray_ptr* {
      if (!jpeg_start_decompress(&info)) Fail(kTruncated);
      if (!info.buffered_image) return nullptr;
      ReadScans();
      jvirt_barray_ptr* planes = jpeg_read_coefficients(&info);
      jpeg_start_output(&info, info.input_scan_number);
      return planes;
    });
  }

  static constexpr const char* kTruncated = "the file is truncated";
  jpeg_decompress_struct info{};
  BlockSmoother smoother{info};

 private:
  // Only libjpeg-turbo 3 reads these, and TensorFlow does not.
  static constexpr const char* kLossless = "lossless files are not supported";
  static constexpr const char* kNot8Bits = "only files of 8 bits a sample are supported";

  template <typename State>
  static Decompressor& Of(State* state) {
    return *static_cast<Decompressor*>(state->client_data);
  }

  [[noreturn]] void Fail(const char* cause) {
    cause_ = cause;
    std::longjmp(jump_, 1);
  }

  [[noreturn]] void ThrowFailure() {
    if (cause_) DamagedJpeg(cause_);
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    if (errors_.msg_code == JERR_BAD_PRECISION) DamagedJpeg(kNot8Bits);
    if (errors_.msg_code == JERR_SOF_UNSUPPORTED && IsLossless(errors_.msg_parm.i[0])) DamagedJpeg(kLossless);
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&info), message);
    DamagedJpeg(message);
  }

  // Its warnings and traces are all that libjpeg tells of these events.
  void OnMessage() {
    if (errors_.msg_code == JTRC_SOF && IsLossless(errors_.msg_parm.i[0])) Fail(kLossless);
    if (errors_.msg_code == JWRN_HIT_MARKER) smoother.OnOutOfData();
    if (errors_.msg_code == JTRC_RST) smoother.OnRestart();
  }

  void LimitScans() {
    if (info.input_scan_number > kMaxScans) Fail("it has more than 500 scans");
  }

  void ReadScans() {
    for (int status = JPEG_REACHED_SOS; status != JPEG_REACHED_EOI; status = jpeg_consume_input(&info)) {
      if (status == JPEG_SUSPENDED) Fail(kTruncated);
      LimitScans();
      if (status == JPEG_REACHED_SOS) smoother.OnScan();
      smoother.OnRow();
    }
  }

  // libjpeg commits its position only after a whole marker or block, so bytes may still seem to be left.
  // Then it is told to suspend or, when recovering, reads those bytes again.
  boolean PastTheEnd() {
    if (suspends_) return FALSE;
    if (source_.bytes_in_buffer > 0) {
      if (++rereads_ > kMaxRereads) Fail(kTruncated);
      return recover_ ? TRUE : FALSE;
    }
    if (!recover_ || source_.next_input_byte == kEndMarker) Fail(kTruncated);
    source_.next_input_byte = kEndMarker;
    source_.bytes_in_buffer = sizeof kEndMarker;
    return TRUE;
  }

  void Skip(long count) {
    if (count <= 0) return;
    if (static_cast<size_t>(count) > source_.bytes_in_buffer) {
      source_.bytes_in_buffer = 0;
      PastTheEnd();
    } else {
      source_.next_input_byte += count;
      source_.bytes_in_buffer -= count;
    }
  }

  const bool recover_, suspends_;
  int rereads_ = 0;
  const char* cause_ = nullptr;
  jpeg_error_mgr errors_{};
  jpeg_source_mgr source_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_;
};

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

void ReadWholeJpeg(Bytes file, bool checks_end,
                   const std::function<JpegTarget(int64_t, int64_t, int)>& prepare) {
  Decompressor jpeg(file, AtEnd::kSuspend);
  jpeg_decompress_struct& info = jpeg.info;
  jpeg.ReadHeader();
  if (info.jpeg_color_space == JCS_UNKNOWN)
    DamagedJpeg("it has " + std::to_string(info.num_components) + " components");
  const JpegTarget target = prepare(info.image_height, info.image_width, info.num_components);
  constexpr J_COLOR_SPACE kSpaces[] = {JCS_GRAYSCALE, JCS_RGB, JCS_EXT_BGR, JCS_CMYK};
  info.out_color_space = kSpaces[static_cast<int>(target.colors)];
  info.dct_method = JDCT_ISLOW;

  jvirt_barray_ptr* planes = jpeg.Start();
  const bool smooths = planes && jpeg.smoother.Prepare();
  const bool is_whole = jpeg.Guarded([&] {
    if (smooths) jpeg.smoother.Smooth(planes, 0, BlockSmoother::Edges::kRelease3);
    const size_t stride = size_t{info.output_width} * info.output_components;
    while (info.output_scanline < info.output_height) {
      JSAMPROW row = target.pixels + info.output_scanline * stride;
      if (jpeg_read_scanlines(&info, &row, 1) == 0) return false;
    }
    if (checks_end && !planes) jpeg_finish_decompress(&info);
    return true;
  });
  if (!is_whole) DamagedJpeg(jpeg.kTruncated);
}

void DecodeJpeg(Bytes file, const DecodeOptions& options, Output& output) {
  if (options.channels == 4) throw DecodeError("a JPEG decodes to 0, 1 or 3 channels, not 4");
  Decompressor jpeg(file, options.jpeg.recover_truncated ? AtEnd::kRecover : AtEnd::kFail);
  jpeg_decompress_struct& info = jpeg.info;
  jpeg.ReadHeader();
  output.CheckPixels(info.image_height, info.image_width);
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
