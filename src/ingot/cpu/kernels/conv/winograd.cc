// Winograd's method for filters of 3 x 3. A cell is 4 x 4 outputs, with a window of 6 x 6 inputs.
// Once those are transformed, as winograd-inl.h explains, the convolution is 36 matrix products,
// each over the cells of a box: a quarter of the direct method's multiplications.

#include <algorithm>
#include <numeric>

#include "ingot/cpu/kernels/conv/method.h"

namespace ingot::cpu {
namespace {

constexpr std::int64_t kCellSide = 4;
constexpr std::int64_t kWindowSide = 6;
constexpr std::int64_t kProducts = kWindowSide * kWindowSide;
constexpr std::int64_t kWidestWinogradRun = 64;
/// Small boxes stay in cache, but each box fetches all the weights, or all their sums.
constexpr std::int64_t kCellsInBox = 48;

Sliding in_cells(Sliding sliding) {
  for (const int axis : {2, 3}) {
    sliding.period[axis] = sliding.step[axis] = kCellSide;
    sliding.span[axis] = kWindowSide;
  }
  return sliding;
}

bool suits_winograd(const Stencil& stencil) {
  const Sliding& sliding = stencil.sliding;
  constexpr Point kOnes = {1, 1, 1, 1};
  if (stencil.depthwise || stencil.groups > 1 || stencil.taps != 9 ||
      sliding.span != Point{1, 1, 3, 3} || sliding.step != kOnes || sliding.period != kOnes) {
    return false;
  }
  // In multiplications. Transforming a channel of a cell costs about as much as multiplying it by
  // 8 filters, and transforming a weight as much as using it for 24 cells.
  const auto cells = static_cast<double>(volume(in_cells(sliding).cells(sliding.target)));
  const auto pairs = static_cast<double>(stencil.channels * stencil.filters);
  const auto transforms = static_cast<double>(8 * (stencil.channels + stencil.filters));
  return kProducts * ((cells + 24) * pairs + cells * transforms) <
         0.9 * 9 * static_cast<double>(volume(sliding.target)) * pairs;
}

template <class T>
class WinogradMethod : public ConvolutionMethod<T> {
 public:
  WinogradMethod(const Stencil& stencil, const Simd& simd, bool for_filter, ScratchLayout& room)
      : ConvolutionMethod<T>(blocks_for(stencil, matmul_kernels<T>(simd).lanes),
                             kProducts * stencil.channels, kWidestWinogradRun),
        stencil_(stencil),
        kernels_(convolution_kernels<T>(simd)),
        lanes_(matmul_kernels<T>(simd).lanes),
        width_(matmul_kernels<T>(simd).panel_width),
        cells_(volume(cells_of(this->blocks().largest()))),
        inputs_(transformed(stencil.channels, room)),
        outputs_(transformed(std::min(stencil.filters, kWidestWinogradRun), room)),
        in_order_(std::max(cells_, stencil.channels)) {
    std::iota(in_order_.begin(), in_order_.end(), 0);
    for (std::int64_t cell = 0; cell < cells_; ++cell) cell_rows_.push_back(cell * inputs_.pitch);
    if (for_filter) ragged_ = room.take<T>(kCellSide * kCellSide * kWidestWinogradRun);
  }

  void begin(const BoxJob<T>& job, bool /*resized*/) const override {
    const Blocks& blocks = this->blocks();
    const std::int64_t n = round_up(stencil_.channels, lanes_);
    PixelSquare<T> to = inputs_.first(job.room);
    for_each_point(cells_of(job.box.size), [&](const Point& cell) {
      const T* const window = job.source + offset_of(cell, blocks.cell_strides());
      kernels_.from_inputs({window, blocks.strides()[2], blocks.strides()[3]}, to, n, kWindowSide,
                           kWindowSide);
      to.data += inputs_.pitch;
    });
  }

  void apply(BoxJob<T>& job, const PanelRun& run, const T* panels, T* target,
             std::int64_t pitch) const override {
    const Point& strides = job.strides;
    const std::int64_t cells = volume(cells_of(job.box.size));
    const std::int64_t n = run.columns.size();
    const std::int64_t matrix = stencil_.channels * width_;
    for (std::int64_t i = 0; i < kProducts; ++i) {
      kernels_.multiply({inputs_.matrix(job.room, i), cell_rows_.data(), in_order_.data()},
                        {panels + i * matrix, width_, kProducts * matrix},
                        {outputs_.matrix(job.room, i), in_order_.data(), outputs_.pitch, width_},
                        cells, stencil_.channels, round_up(n, lanes_), false, job.ahead);
    }
    for_each_cell(job, [&](const PixelSquare<T>& from, const Point& corner, std::int64_t rows,
                           std::int64_t columns) {
      kernels_.to_outputs({from.data, from.row_stride, from.column_stride},
                          {target + offset_of(corner, strides) * pitch, strides[2] * pitch, pitch},
                          n, rows, columns);
    });
  }

  void correlate(BoxJob<T>& job, const PanelRun& run, const T* y, T* panels,
                 bool accumulate) const override {
    const std::int64_t n = round_up(run.columns.size(), lanes_);
    const Point strides = strides_of(stencil_.sliding.target, stencil_.filters);
    for_each_cell(job, [&](const PixelSquare<T>& to, const Point& corner, std::int64_t rows,
                           std::int64_t columns) {
      PixelSquare<const T> from{y + offset_of(corner, strides), strides[2], strides[3]};
      if (rows < kCellSide || columns < kCellSide || n != run.columns.size())
        from = completed(from, rows, columns, run.columns.size(), ragged_.in(job.room));
      kernels_.from_outputs(from, to, n, kWindowSide, kWindowSide);
    });
    const std::int64_t cells = volume(cells_of(job.box.size));
    const std::int64_t matrix = stencil_.channels * width_;
    for (std::int64_t i = 0; i < kProducts; ++i) {
      kernels_.multiply({inputs_.matrix(job.room, i), in_order_.data(), cell_rows_.data()},
                        {outputs_.matrix(job.room, i), outputs_.pitch, width_},
                        {panels + i * matrix, in_order_.data(), width_, kProducts * matrix},
                        stencil_.channels, cells, n, accumulate, job.ahead);
    }
  }

  bool has_own_form() const override { return true; }

  void to_own_form(const T* plain, T* panel) const override {
    const std::int64_t matrix = stencil_.channels * width_;
    for (std::int64_t c = 0; c < stencil_.channels; ++c) {
      kernels_.from_filter({plain + c * 9 * width_, 3 * width_, width_},
                           {panel + c * width_, kWindowSide * matrix, matrix}, width_, kWindowSide,
                           kWindowSide);
    }
  }

  void to_plain_form(const T* panel, T* plain) const override {
    const std::int64_t matrix = stencil_.channels * width_;
    for (std::int64_t c = 0; c < stencil_.channels; ++c) {
      kernels_.to_filter({panel + c * width_, kWindowSide * matrix, matrix},
                         {plain + c * 9 * width_, 3 * width_, width_}, width_, 3, 3);
    }
  }

 private:
  /// For each of the products, a matrix with a row for each cell.
  struct Transformed {
    ScratchLayout::Part<T> part;
    std::int64_t pitch;
    std::int64_t matrix_stride;

    T* matrix(std::byte* room, std::int64_t i) const { return part.in(room) + i * matrix_stride; }
    PixelSquare<T> first(std::byte* room) const {
      return {part.in(room), kWindowSide * matrix_stride, matrix_stride};
    }
  };

  static Blocks blocks_for(const Stencil& stencil, std::int64_t lanes) {
    return {in_cells(stencil.sliding),
            {kCellsInBox, sizeof(T), stencil.channels, round_up(stencil.channels, lanes)}};
  }

  Transformed transformed(std::int64_t channels, ScratchLayout& room) const {
    const std::int64_t pitch = spread_pitch<T>(round_up(channels, lanes_));
    const std::int64_t matrix_stride = spread_pitch<T>(cells_ * pitch);
    return {room.take<T>(kProducts * matrix_stride), pitch, matrix_stride};
  }

  Point cells_of(const Point& size) const { return this->blocks().sliding().cells(size); }

  /// Visits each cell's transformed outputs, its first pixel, and how much of it the box has.
  template <class Visit>
  void for_each_cell(const BoxJob<T>& job, const Visit& visit) const {
    const Box& box = job.box;
    PixelSquare<T> square = outputs_.first(job.room);
    for_each_point(cells_of(box.size), [&](const Point& cell) {
      const Point corner = {cell[0], cell[1], cell[2] * kCellSide, cell[3] * kCellSide};
      visit(square, corner, std::min(kCellSide, box.size[2] - corner[2]),
            std::min(kCellSide, box.size[3] - corner[3]));
      square.data += outputs_.pitch;
    });
  }

  /// A copy of a part of a cell, with zeros for the rest of it and of the last vector.
  PixelSquare<const T> completed(const PixelSquare<const T>& part, std::int64_t rows,
                                 std::int64_t columns, std::int64_t n, T* room) const {
    const std::int64_t pitch = round_up(n, lanes_);
    std::fill_n(room, kCellSide * kCellSide * pitch, T{0});
    for (std::int64_t i = 0; i < rows; ++i) {
      for (std::int64_t j = 0; j < columns; ++j) {
        std::copy_n(part.data + i * part.row_stride + j * part.column_stride, n,
                    room + (i * kCellSide + j) * pitch);
      }
    }
    return {room, kCellSide * pitch, pitch};
  }

  const Stencil& stencil_;
  const ConvolutionKernels<T>& kernels_;
  std::int64_t lanes_;
  std::int64_t width_;
  std::int64_t cells_;  // of the largest box
  Transformed inputs_;
  Transformed outputs_;
  ScratchLayout::Part<T> ragged_;
  std::vector<std::int64_t> in_order_;
  std::vector<std::int64_t> cell_rows_;
};

}  // namespace

template <class T>
std::unique_ptr<ConvolutionMethod<T>> winograd_method(const Stencil& stencil, const Simd& simd,
                                                      bool for_filter, ScratchLayout& room) {
  if (!suits_winograd(stencil)) return nullptr;
  return std::make_unique<WinogradMethod<T>>(stencil, simd, for_filter, room);
}

template std::unique_ptr<ConvolutionMethod<float>> winograd_method(const Stencil&, const Simd&,
                                                                   bool, ScratchLayout&);
template std::unique_ptr<ConvolutionMethod<double>> winograd_method(const Stencil&, const Simd&,
                                                                    bool, ScratchLayout&);

}  // namespace ingot::cpu
