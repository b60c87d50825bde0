// The convolution kernels: the weights, the threads' shares, the epilogue and the partial sums.

#include "ingot/cpu/convolution.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>
#include <utility>

#include "ingot/cpu/convolution_method.h"
#include "ingot/cpu/copy_matrix.h"
#include "ingot/cpu/evaluator.h"

namespace ingot::cpu {
namespace {

/// What the kernels share: a method, and the walk over boxes and panels.
template <class T>
class ConvolutionWork {
 public:
  ConvolutionWork(const ConvolutionWork&) = delete;
  ConvolutionWork& operator=(const ConvolutionWork&) = delete;

 protected:
  ConvolutionWork(const Step& step, const Simd& simd, const Sizes& sizes)
      : source_(step.operands[0], sizes),
        factor_(step.operands[1], sizes),
        result_(step.results[0], sizes),
        stencil_(*step.node, sizes),
        matmul_(matmul_kernels<T>(simd)),
        width_(matmul_.panel_width),
        panels_in_group_(ceil_div(stencil_.filters, width_)),
        panels_(stencil_.groups * panels_in_group_) {
    const bool for_filter = step.node->op == Op::convolution_filter;
    method_ = winograd_method<T>(stencil_, simd, for_filter, room_);
    if (!method_) method_ = direct_method<T>(stencil_, simd, for_filter, room_);
    panel_size_ = method_->panel_rows() * width_;
    windows_ = room_.take<std::byte>(blocks().room_bytes());
    if (method_->has_own_form()) plain_ = room_.take<T>(depth() * width_);
  }
  ~ConvolutionWork() = default;

  const Blocks& blocks() const { return method_->blocks(); }
  /// The rows of a panel's plain form.
  std::int64_t depth() const { return stencil_.channels * stencil_.taps; }
  double cycles() const {
    return static_cast<double>(volume(stencil_.sliding.target) * panels_ * (depth() + 4)) /
           static_cast<double>(std::max<std::size_t>(stencil_.phases.size(), 1));
  }

  template <class Visit>
  void for_each_run(Range panels, std::int64_t most_panels, const Visit& visit) const {
    while (panels.size() > 0) {
      const std::int64_t group = panels.begin / panels_in_group_;
      const std::int64_t within = panels.begin % panels_in_group_;
      const std::int64_t count = std::min({panels.size(), most_panels, panels_in_group_ - within});
      const std::int64_t first = group * stencil_.filters;
      visit(PanelRun{panels.begin,
                     group,
                     {first + within * width_,
                      first + std::min((within + count) * width_, stencil_.filters)}});
      panels.begin += count;
    }
  }

  /// Calls `visit(source, box, run, part, first)` for the worker's share of `parts` ranges of boxes
  /// times all panels. `first` is true for the first box of a part. Where parts are few, workers
  /// divide one by its panels.
  template <class Strides, class Visit>
  void walk(const Context& context, std::int64_t parts, const Strides& strides,
            const Visit& visit) const {
    std::byte* const windows = windows_.in(context.scratch);
    std::memset(windows, 0, blocks().room_bytes());
    Point last_size = {};
    for (Range share = context.worker.share(parts * panels_); share.size() > 0;) {
      const std::int64_t part = share.begin / panels_;
      const Range panels = {share.begin % panels_, std::min(panels_, share.end - part * panels_)};
      const Range boxes = part_of(blocks().count(), part, parts);
      for (std::int64_t index = boxes.begin; index < boxes.end; ++index) {
        const Box box = blocks()[index];
        const T* const source = blocks().read(context.at<const T>(source_), box, windows);
        method_->begin(source, box, box.size != last_size, strides(box), context.scratch);
        last_size = box.size;
        for_each_run(panels, method_->widest_run() / width_, [&](const PanelRun& run) {
          visit(source, box, run, part, index == boxes.begin);
        });
      }
      share.begin += panels.size();
    }
  }

  Place source_;
  Place factor_;
  Place result_;
  Stencil stencil_;
  const MatmulKernels<T>& matmul_;
  std::int64_t width_;
  std::int64_t panels_in_group_;
  std::int64_t panels_;
  RoomPlan room_;
  std::unique_ptr<ConvolutionMethod<T>> method_;
  std::int64_t panel_size_ = 0;
  RoomPlan::Part<std::byte> windows_;
  RoomPlan::Part<T> plain_;
};

/// convolution and convolution_input. The workspace holds the panels of weights.
template <class T>
class Convolving : ConvolutionWork<T> {
 public:
  Convolving(const Step& step, const Simd& simd, const Sizes& sizes,
             std::optional<BoundFormula> epilogue)
      : ConvolutionWork<T>(step, simd, sizes), epilogue_(std::move(epilogue)) {
    const Stencil& stencil = this->stencil_;
    for (const Stencil::Phase& phase : stencil.phases) {
      for (std::int64_t channel = 0; channel < stencil.channels; ++channel) {
        for (const Stencil::Tap& tap : phase.taps)
          weights_.push_back(channel * stencil.channel_stride + tap.index);
      }
    }
    const std::int64_t spacing = weights_.size() > 1 ? weights_[1] : 0;
    const auto uneven = [&](std::int64_t a, std::int64_t b) { return b - a != spacing; };
    if (!weights_.empty() && weights_[0] == 0 &&
        std::ranges::adjacent_find(weights_, uneven) == weights_.end())
      even_spacing_ = spacing;
    if (!epilogue_) return;
    waiting_ = this->room_.template take<T>(volume(this->blocks().largest()) *
                                            std::min(stencil.filters, this->method_->widest_run()));
    formula_room_ = this->room_.template take<std::byte>(epilogue_->scratch_bytes());
  }

  Task task() const {
    return {{},
            worth_sharing(this->cycles() + (epilogue_ ? epilogue_->cycles() : 0)),
            this->panels_ * this->panel_size_ * std::int64_t{sizeof(T)},
            this->room_.bytes()};
  }

  void run(const Context& context) const {
    const ConvolutionMethod<T>& method = *this->method_;
    T* const panels = reinterpret_cast<T*>(context.workspace);
    this->for_each_run(context.worker.share(this->panels_), 1, [&](const PanelRun& run) {
      T* const panel = panels + run.panel * this->panel_size_;
      T* const plain = method.has_own_form() ? this->plain_.in(context.scratch) : panel;
      pack(context.at<T>(this->factor_), run, plain);
      method.to_own_form(plain, panel);
    });
    context.worker.meet();

    std::optional<Evaluator> evaluator;
    if (epilogue_) evaluator.emplace(*epilogue_, context, formula_room_.in(context.scratch));
    const Point& target = this->stencil_.sliding.target;
    const auto strides = [&](const Box& box) { return strides_of(evaluator ? box.size : target); };
    this->walk(context, this->blocks().count(), strides,
               [&](const T* source, const Box& box, const PanelRun& run, std::int64_t, bool) {
                 const std::int64_t pitch =
                     evaluator ? run.columns.size() : this->stencil_.target_channels();
                 T* const to = evaluator ? waiting_.in(context.scratch)
                                         : context.at<T>(this->result_) + run.columns.begin +
                                               offset_of(box.start, strides(box)) * pitch;
                 method.apply(source, box, run, panels + run.panel * this->panel_size_, to,
                              strides(box), pitch, context.scratch);
                 if (evaluator) finish(*evaluator, box, run.columns, to);
               });
  }

 private:
  void pack(const T* w, const PanelRun& run, T* plain) const {
    const Stencil& stencil = this->stencil_;
    const std::int64_t n = run.columns.size();
    const std::int64_t stride = stencil.filter_stride;
    w += run.group * stencil.filters * this->depth() +
         (run.columns.begin - run.group * stencil.filters) * stride;
    if (even_spacing_)
      return this->matmul_.pack({w, *even_spacing_, stride}, std::ssize(weights_), n, plain);
    for (const std::int64_t offset : weights_) {
      for (std::int64_t j = 0; j < n; ++j) plain[j] = w[offset + j * stride];
      std::fill(plain + n, plain + this->width_, T{0});
      plain += this->width_;
    }
  }

  /// Runs the epilogue over a dense box, in as few runs of the target's pixels as it has.
  void finish(Evaluator& evaluator, const Box& box, Range columns, const T* values) const {
    const Point& target = this->stencil_.sliding.target;
    const Point strides = strides_of(target);
    Point runs = box.size;
    std::int64_t pixels = 1;
    for (int axis = 3; axis >= 0; --axis) {
      pixels *= std::exchange(runs[axis], 1);
      if (box.size[axis] != target[axis]) break;
    }
    for_each_point(runs, [&](const Point& run) {
      evaluator.sweep({offset_of(box.start, strides) + offset_of(run, strides), pixels,
                       columns.begin, columns.size()},
                      reinterpret_cast<const std::byte*>(values));
      values += pixels * columns.size();
    });
  }

  std::optional<BoundFormula> epilogue_;
  /// For each row of a panel's plain form, the offset of its weight.
  std::vector<std::int64_t> weights_;
  std::optional<std::int64_t> even_spacing_;
  RoomPlan::Part<T> waiting_;
  RoomPlan::Part<std::byte> formula_room_;
};

/// convolution_filter. The boxes are summed in chunks, which the shapes alone determine; the
/// workspace holds the panels of each chunk.
template <class T>
class Correlating : ConvolutionWork<T> {
 public:
  Correlating(const Step& step, const Simd& simd, const Sizes& sizes)
      : ConvolutionWork<T>(step, simd, sizes) {
    // A chunk's sums are written and read once more, so they must each have many terms.
    constexpr std::int64_t kFewestTerms = 256;
    constexpr std::int64_t kMostChunks = 64;
    constexpr std::int64_t kMostBytes = 2 << 20;
    const Sliding& sliding = this->blocks().sliding();
    const std::int64_t wanted = std::min(
        {volume(sliding.cells(sliding.target)) / kFewestTerms, kMostChunks, this->blocks().count(),
         std::max<std::int64_t>(kMostBytes / (chunk_size() * sizeof(T)), 16 / this->panels_)});
    chunks_ =
        static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(std::max<std::int64_t>(wanted, 1)));
  }

  Task task() const {
    return {{},
            worth_sharing(this->cycles()),
            chunks_ * chunk_size() * std::int64_t{sizeof(T)},
            this->room_.bytes()};
  }

  void run(const Context& context) const {
    const ConvolutionMethod<T>& method = *this->method_;
    const auto sums = [&](std::int64_t chunk, const PanelRun& run) {
      return reinterpret_cast<T*>(context.workspace) + chunk * chunk_size() +
             run.panel * this->panel_size_;
    };
    this->walk(
        context, chunks_, [](const Box& box) { return strides_of(box.size); },
        [&](const T* source, const Box& box, const PanelRun& run, std::int64_t chunk, bool first) {
          // The methods leave alone the vectors that a last, narrow panel does not need.
          if (first && run.columns.size() % this->width_ != 0)
            std::fill_n(sums(chunk, run) + run.columns.size() / this->width_ * this->panel_size_,
                        this->panel_size_, T{0});
          method.correlate(source, box, run, context.at<T>(this->factor_), sums(chunk, run), !first,
                           context.scratch);
        });
    context.worker.meet();

    const std::int64_t depth = this->depth();
    this->for_each_run(context.worker.share(this->panels_), 1, [&](const PanelRun& run) {
      T* const total = sums(0, run);
      if (this->blocks().count() == 0) std::fill_n(total, this->panel_size_, T{0});
      for (std::int64_t chunk = 1; chunk < chunks_; ++chunk)
        this->matmul_.add_scaled(1, sums(chunk, run), this->panel_size_, total);
      T* const plain = method.has_own_form() ? this->plain_.in(context.scratch) : total;
      method.to_plain_form(total, plain);
      copy_matrix<T>({plain, 1, this->width_}, run.columns.size(), depth,
                     context.at<T>(this->result_) + run.columns.begin * depth, depth);
    });
  }

 private:
  std::int64_t chunk_size() const { return this->panels_ * this->panel_size_; }

  std::int64_t chunks_ = 1;
};

template <template <class> class Work, class... Arguments>
Task convolution_task(const Step& step, const Machine& machine, const Sizes& sizes,
                      const Arguments&... arguments) {
  const Type& type = step.node->results[0];
  if (product(type.shape).evaluate(sizes) == 0) return {};
  const auto bind = [&]<class T>(T) {
    const auto work = std::make_shared<const Work<T>>(step, *machine.simd, sizes, arguments...);
    Task task = work->task();
    task.run = [work](const Context& context) { work->run(context); };
    return task;
  };
  return type.dtype == float32 ? bind(float{}) : bind(double{});
}

}  // namespace

Kernel convolution_kernel(const Step& step, const Machine& machine) {
  std::shared_ptr<const Bytecode> bytecode;
  if (step.form == Step::Form::epilogue)
    bytecode = std::make_shared<Bytecode>(make_bytecode(step, *machine.simd));
  return [&step, machine, bytecode](const Sizes& sizes) {
    std::optional<BoundFormula> epilogue;
    const int last = step.node->operands[0].rank() - 1;
    if (bytecode)
      epilogue.emplace(bytecode, step, *machine.simd, sizes, AxisSplit{first_axes(last), {last}});
    return convolution_task<Convolving>(step, machine, sizes, epilogue);
  };
}

Task convolution_filter_task(const Step& step, const Machine& machine, const Sizes& sizes) {
  return convolution_task<Correlating>(step, machine, sizes);
}

}  // namespace ingot::cpu
