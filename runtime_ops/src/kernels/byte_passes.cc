#include "kernels/byte_passes.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "kernels/byte_filter.h"
#include "kernels/scratch.h"

namespace halfpixel {
namespace {

constexpr int kBatch = kInterleavedByteRows;
// Elements of each row that are summed before they are deinterleaved, so that they stay in the nearest cache.
constexpr int64_t kStripLength = 192;

struct Job {
  BytePasses passes;
  ByteFilter rows;
  ByteFilter columns;
  int64_t channels;
  const RowKernels& kernels = ActiveRowKernels();
  const DotKernels* dots = passes.arithmetic == ByteArithmetic::kStored ? ActiveDotKernels() : nullptr;
  std::optional<DotFilter> row_dots = dots ? DotsOverRows(rows) : std::nullopt;
  std::optional<DotFilter> column_dots =
      dots && channels <= kMostDotChannels ? DotsOverColumns(columns) : std::nullopt;

  const ByteKernels& Loops() const { return kernels.bytes[static_cast<int>(passes.arithmetic)]; }
  // Of a value between the passes.
  int64_t ValueBytes() const { return passes.arithmetic == ByteArithmetic::kStored ? 1 : 4; }
  int64_t SpanLength() const { return columns.span * channels; }
  int64_t OutputLength() const { return columns.size() * channels; }

  // Output row y, from one source for each of its taps. It may add to `sources`.
  void SumRows(std::vector<const void*>& sources, int64_t y, const ByteEnding& ending, int64_t length,
               uint8_t* target) const {
    if (!row_dots || length < kShortestDotRow)
      return Loops().sum_rows(sources.data(), rows.Taps(y), sources.size(), ending, length, target);
    while (sources.size() % kDotWidth != 0) sources.push_back(sources.front());
    dots->sum_rows(sources.data(), row_dots->Taps(y), row_dots->TapCount(y), length, target);
  }
};

// The images of one run. `span` gives the columns that have a weight, in a row as the filter counts it.
struct Planes {
  int64_t count;
  std::function<const uint8_t*(int64_t image, int64_t row)> span;
  uint8_t* output;
};

// Filters a batch of rows along their length, each in its own lane.
class HorizontalPass {
 public:
  explicit HorizontalPass(const Job& job)
      : job_(job), strip_pixels_(std::max<int64_t>(kStripLength / job.channels, 1)) {
    interleaved_.Reserve((job.SpanLength() + kDotSlack) * kBatch);
    sums_.Reserve(strip_pixels_ * job.channels * kBatch);
  }

  // source(r) is the span of row r, and target(r) is where its result goes.
  template <typename Source, typename Target>
  void Run(int64_t count, Source source, Target target) {
    const uint8_t* sources[kBatch];
    uint8_t* targets[kBatch];
    // A short batch repeats its last row.
    for (int64_t row = 0; row < kBatch; ++row) {
      sources[row] = source(std::min(row, count - 1));
      targets[row] = target(std::min(row, count - 1));
    }
    Interleave(sources);
    const ByteFilter& columns = job_.columns;
    for (int64_t x = 0; x < columns.size(); x += strip_pixels_) {
      const int64_t pixels = std::min(strip_pixels_, columns.size() - x), length = pixels * job_.channels;
      SumColumns(x, pixels);
      Deinterleave(length, targets);
      for (uint8_t*& each : targets) each += length * job_.ValueBytes();
    }
  }

 private:
  void Interleave(const uint8_t* const* sources) const {
    if (job_.column_dots)
      return job_.dots->interleave(sources, job_.SpanLength(), job_.channels, interleaved_.data());
    job_.kernels.interleave_bytes(sources, job_.SpanLength(), interleaved_.data());
  }

  void SumColumns(int64_t x, int64_t pixels) const {
    const auto sum = [&](auto loop, const auto& filter) {
      loop(interleaved_.data(), filter.taps.data(), filter.bounds.data() + x, pixels, job_.channels,
           sums_.data());
    };
    if (job_.column_dots) return sum(job_.dots->sum_columns, *job_.column_dots);
    sum(job_.Loops().sum_columns, job_.columns);
  }

  void Deinterleave(int64_t length, uint8_t* const* targets) const {
    if (job_.ValueBytes() == 1)
      return job_.kernels.deinterleave_bytes(reinterpret_cast<uint8_t*>(sums_.data()), length, targets);
    for (int first = 0; first < kBatch; first += kInterleavedRows) {
      float* rows[kInterleavedRows];
      for (int row = 0; row < kInterleavedRows; ++row)
        rows[row] = reinterpret_cast<float*>(targets[first + row]);
      job_.kernels.deinterleave(sums_.data() + first * length, length, rows);
    }
  }

  const Job& job_;
  const int64_t strip_pixels_;
  Scratch<uint8_t> interleaved_;
  Scratch<float> sums_;
};

// The queue holds batches of output rows.
void RunVerticalFirst(const Job& job, const Planes& planes, RowQueue& queue) {
  HorizontalPass horizontal(job);
  const int64_t pitch = PaddedLength(job.SpanLength());
  Scratch<uint8_t> summed;
  summed.Reserve(kBatch * pitch);
  std::vector<const void*> sources;
  queue.ForEachBand([&](int64_t first_batch, int64_t end_batch) {
    for (int64_t first = first_batch * kBatch; first < end_batch * kBatch; first += kBatch) {
      const int64_t count = std::min<int64_t>(kBatch, planes.count * job.rows.size() - first);
      uint8_t* target = summed.data();
      ForEachRowIn(first, first + count, job.rows.size(), [&](int64_t image, int64_t y) {
        const ByteTap* taps = job.rows.Taps(y);
        sources.resize(job.rows.TapCount(y));
        for (size_t i = 0; i < sources.size(); ++i) sources[i] = planes.span(image, taps[i].index);
        job.SumRows(sources, y, {}, job.SpanLength(), target);
        target += pitch;
      });
      horizontal.Run(
          count, [&](int64_t row) { return summed.data() + row * pitch; },
          [&](int64_t row) { return planes.output + (first + row) * job.OutputLength(); });
    }
  });
}

// The source rows that have a weight, which are filtered in batches.
struct UsedRows {
  explicit UsedRows(const ByteFilter& filter) : places(filter.span) {
    for (const ByteTap& tap : filter.taps) places[tap.index] = 1;
    for (int64_t row = 0; row < filter.span; ++row) {
      if (places[row] == 0) continue;
      places[row] = rows.size();
      rows.push_back(row);
    }
    const auto before = [](const ByteTap& a, const ByteTap& b) { return a.index < b.index; };
    for (int64_t y = 0, lowest = 0; y < filter.size(); ++y) {
      if (filter.TapCount(y) == 0) continue;
      const auto [top, bottom] = std::minmax_element(filter.Taps(y), filter.Taps(y + 1), before);
      slots = std::max<int64_t>(slots, places[bottom->index] / kBatch - places[top->index] / kBatch + 1);
      lowest = std::max<int64_t>(lowest, places[bottom->index]);
      reach = std::max(reach, lowest - places[top->index] + 1);
    }
  }

  std::vector<int32_t> rows;
  std::vector<int32_t> places;  // Of each row in `rows`.
  int64_t slots = 1;            // The most batches that an output row spans.
  int64_t reach = 1;  // The most rows from an output's first to the lowest that has been read by then.
};

// What each output row's ByteEnding is made from.
class Endings {
 public:
  Endings(const Job& job, const ByteAxis& rows, const ByteAxis& columns) : job_(job) {
    if (rows.even_ties) row_ties_.assign(rows.even_ties, rows.even_ties + rows.size);
    const auto has_ties = [](const ByteAxis& axis) {
      return axis.even_ties &&
             std::any_of(axis.even_ties, axis.even_ties + axis.size, [](int32_t x) { return x; });
    };
    const ByteArithmetic order = job.passes.arithmetic;
    const bool is_mean = order == ByteArithmetic::kMeanFixedPoint || order == ByteArithmetic::kMeanFloat;
    if (!is_mean && !has_ties(rows) && !has_ties(columns)) return;
    columns_.resize(job.OutputLength());
    for (int64_t x = 0; x < columns.size; ++x) {
      const uint32_t value = is_mean ? job.columns.TotalWeight(x) : columns.even_ties[x] != 0;
      std::fill_n(columns_.begin() + x * job.channels, job.channels, value);
    }
  }

  ByteEnding Of(int64_t y) const {
    if (columns_.empty()) return {};
    const uint32_t row = row_ties_.empty() ? job_.rows.TotalWeight(y) : row_ties_[y] != 0;
    return {columns_.data(), row, job_.passes.area, job_.passes.gain};
  }

 private:
  const Job& job_;
  std::vector<int32_t> row_ties_;
  std::vector<uint32_t> columns_;
};

// Keeps as many batches of filtered source rows as one output row needs, and sums them into output rows.
class HorizontalFirst {
 public:
  HorizontalFirst(const Job& job, const UsedRows& used, const Planes& planes)
      : job_(job),
        planes_(planes),
        used_(used),
        horizontal_(job),
        pitch_(PaddedLength(job.OutputLength()) * job.ValueBytes()),
        held_(used.slots, -1) {
    rows_.Reserve(used.slots * kBatch * pitch_ / sizeof(float));
  }

  void MakeRow(int64_t image, int64_t y, const ByteEnding& ending) {
    const ByteTap* taps = job_.rows.Taps(y);
    sources_.resize(job_.rows.TapCount(y));
    for (size_t i = 0; i < sources_.size(); ++i) sources_[i] = Filtered(image, used_.places[taps[i].index]);
    uint8_t* output = planes_.output + (image * job_.rows.size() + y) * job_.OutputLength();
    job_.SumRows(sources_, y, ending, job_.OutputLength(), output);
    if (job_.passes.tail != 0) SumTail(image, taps, output);
  }

 private:
  const uint8_t* Filtered(int64_t image, int64_t place) {
    const int64_t first = place / kBatch * kBatch, count = used_.rows.size();
    const int64_t slot = static_cast<uint32_t>(place / kBatch) % static_cast<uint32_t>(used_.slots);
    uint8_t* const batch = reinterpret_cast<uint8_t*>(rows_.data()) + slot * kBatch * pitch_;
    if (held_[slot] != image * count + first) {
      horizontal_.Run(
          std::min<int64_t>(kBatch, count - first),
          [&](int64_t row) { return planes_.span(image, used_.rows[first + row]); },
          [&](int64_t row) { return batch + row * pitch_; });
      held_[slot] = image * count + first;
    }
    return batch + (place - first) * pitch_;
  }

  void SumTail(int64_t image, const ByteTap* taps, uint8_t* output) const {
    const int64_t planes = job_.passes.planes, later_planes = planes - 1 - image % planes;
    const int64_t length = job_.OutputLength();
    const int64_t count = std::min(length, (job_.passes.tail - later_planes + planes - 1) / planes);
    for (int64_t at = length - count; at < length; ++at) {
      double sum = 0;
      for (size_t i = 0; i < sources_.size(); ++i) {
        float weight;
        std::memcpy(&weight, &taps[i].weight, sizeof weight);
        sum += double{static_cast<const float*>(sources_[i])[at]} * weight;
      }
      output[at] = sum > 0 ? static_cast<uint8_t>(std::min(sum + 0.5, 255.0)) : 0;
    }
  }

  const Job& job_;
  const Planes& planes_;
  const UsedRows& used_;
  HorizontalPass horizontal_;
  const int64_t pitch_;  // In bytes.
  Scratch<float> rows_;
  std::vector<int64_t> held_;
  std::vector<const void*> sources_;
};

// The last of the used rows that a reader has given.
class RowRing {
 public:
  // A batch may begin above an output's first row, and end below its last.
  RowRing(const Job& job, const UsedRows& used, RowReader& reader)
      : job_(job),
        used_(used),
        reader_(reader),
        pitch_(PaddedLength(job.SpanLength())),
        size_(std::min<int64_t>(used.reach + 2 * kBatch, used.rows.size())) {
    rows_.Reserve(size_ * pitch_);
  }

  const uint8_t* Span(int64_t row) {
    const int64_t place = used_.places[row];
    for (; read_ <= place; ++read_) reader_.Read(job_.rows.first + used_.rows[read_], Slot(read_));
    return Slot(place);
  }

 private:
  uint8_t* Slot(int64_t place) const { return rows_.data() + place % size_ * pitch_; }

  const Job& job_;
  const UsedRows& used_;
  RowReader& reader_;
  const int64_t pitch_, size_;
  Scratch<uint8_t> rows_;
  int64_t read_ = 0;
};

}  // namespace

struct ByteResize::Prepared {
  Prepared(const ByteAxis& rows, const ByteAxis& columns, const BytePasses& passes, int64_t channels)
      : job{passes, ByteFilter(rows), ByteFilter(columns), channels},
        used(job.rows),
        endings(job, rows, columns),
        row_cost(job.SpanLength() * std::min<int64_t>(rows.taps, 16) + 4 * job.OutputLength()) {}

  // The rows that a queue hands out as one.
  int64_t Unit() const { return job.passes.vertical_first ? kBatch : 1; }
  int64_t Units(const Planes& planes) const { return (planes.count * job.rows.size() + Unit() - 1) / Unit(); }

  void Drain(const Planes& planes, RowQueue& queue) const {
    if (job.passes.vertical_first) return RunVerticalFirst(job, planes, queue);
    HorizontalFirst resizer(job, used, planes);
    queue.ForEachRow(job.rows.size(),
                     [&](int64_t image, int64_t y) { resizer.MakeRow(image, y, endings.Of(y)); });
  }

  const Job job;
  const UsedRows used;
  const Endings endings;
  const int64_t row_cost;
};

ByteResize::ByteResize(const ByteAxis& rows, const ByteAxis& columns, const BytePasses& passes,
                       int64_t channels)
    : prepared_(std::make_unique<Prepared>(rows, columns, passes, channels)) {}

ByteResize::~ByteResize() = default;

void ByteResize::Run(const Images& input, uint8_t* output, ThreadPool& pool) const {
  const Job& job = prepared_->job;
  const auto span = [&](int64_t image, int64_t row) {
    return reinterpret_cast<const uint8_t*>(input.Row(image, job.rows.first + row)) +
           job.columns.first * job.channels;
  };
  const Planes planes{input.count, span, output};
  ShareRows(pool, prepared_->Units(planes), prepared_->row_cost * prepared_->Unit(),
            [&](RowQueue& queue) { prepared_->Drain(planes, queue); });
}

void ByteResize::Run(RowReader& input, uint8_t* output) const {
  const Job& job = prepared_->job;
  input.Start(job.columns.first, job.columns.span);
  RowRing ring(job, prepared_->used, input);
  const Planes planes{1, [&](int64_t, int64_t row) { return ring.Span(row); }, output};
  RowQueue queue(prepared_->Units(planes), prepared_->Units(planes));
  if (job.OutputLength() != 0) prepared_->Drain(planes, queue);
  input.Finish();
}

}  // namespace halfpixel
