// libjpeg-turbo's state, with its errors as exceptions and a file in memory as its source.
#pragma once

#include <csetjmp>
#include <new>

#include "codecs/jpeg.h"
#include "codecs/jpeg_library.h"
#include "codecs/jpeg_smoothing.h"

namespace halfpixel::codecs {

// Each scan of a progressive file visits every block, however few bytes it has. Encoders write about ten.
constexpr int kMaxScans = 500;
// Recovery rereads the file's tail, which never ends on some files. No marker or block needs this many.
constexpr int kMaxRereads = 1 << 20;
inline constexpr JOCTET kEndMarker[] = {0xff, JPEG_EOI};

inline bool IsLossless(int frame_marker) { return frame_marker == 0xc3 || frame_marker == 0xcb; }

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

}  // namespace halfpixel::codecs
