#include "kernels/fft/plain.h"

#include <algorithm>

namespace wick::fft {
namespace {

template <class T>
struct OneLane {
  using Real = T;
  using Vector = T;
  static constexpr Index kCount = 1;

  static T load(const T* from) { return *from; }
  static void store(T value, T* to) { *to = value; }
  static T splat(T value) { return value; }
  static T mul_add(T a, T b, T c) { return a * b + c; }
  static T neg_mul_add(T a, T b, T c) { return c - a * b; }
};

#include "kernels/fft/stockham-inl.h"
#include "kernels/fft/transform-inl.h"

int input_parts(const Job& job) { return reads_reals(job.kind) ? 1 : 2; }
int output_parts(const Job& job) { return writes_reals(job.kind) ? 1 : 2; }

int64_t work_size(int64_t buffer, int workers) { return 2 * buffer * workers; }

template <class Real>
void run(const Job& job, const Memory& memory, Workers workers) {
  const Plan<Real> plan(job.kind, job.length, job.normalization, memory);
  const auto smooth_transform = [&](Buffers<Real>& buffers) { plain_stockham(plan, buffers); };
  workers.for_ranges(line_count(job), plan.cost(), [&](Index begin, Index end, int worker) {
    Real* work = static_cast<Real*>(memory.work) + 4 * plan.buffer * worker;
    for (Index line = begin; line < end; ++line) {
      const LineStart start = line_start(job, line);
      Buffers<Real> buffers{work, work + 2 * plan.buffer};
      read_line(static_cast<const Real*>(job.input) + start.input, input_format(job), buffers.data, 1);
      plain_transform<Real>(plan, smooth_transform, buffers);
      write_line(buffers.data, 1, plan.scale, static_cast<Real*>(job.output) + start.output, output_format(job));
    }
  });
}

}  // namespace

LineFormat input_format(const Job& job) {
  return {input_count(job.kind, job.length), job.input_strides[job.axis] * input_parts(job), input_parts(job),
          job.kind == Kind::kInverse ? 1 : 0};
}

LineFormat output_format(const Job& job) {
  return {output_count(job.kind, job.length), job.output_strides[job.axis] * output_parts(job), output_parts(job),
          job.kind == Kind::kInverse ? 1 : 0};
}

Index line_count(const Job& job) {
  Index count = 1;
  for (int d = 0; d < std::ssize(job.sizes); ++d) count *= d == job.axis ? 1 : job.sizes[d];
  return count;
}

LineStart line_start(const Job& job, Index line) {
  LineStart start{0, 0};
  for (int d = static_cast<int>(job.sizes.size()) - 1; d >= 0 && line > 0; --d) {
    if (d == job.axis) continue;
    start.input += line % job.sizes[d] * job.input_strides[d];
    start.output += line % job.sizes[d] * job.output_strides[d];
    line /= job.sizes[d];
  }
  return {start.input * input_parts(job), start.output * output_parts(job)};
}

template <class Real>
void plain_stockham(const Plan<Real>& plan, Buffers<Real>& buffers) {
  stockham<OneLane<Real>>(static_cast<Index>(plan.smooth), plan.roots, 1, buffers);
}

template <class Real>
void plain_transform(const Plan<Real>& plan, SmoothTransform<Real> smooth_transform, Buffers<Real>& buffers) {
  transform<OneLane<Real>>(plan, smooth_transform, buffers);
}

template void plain_stockham(const Plan<float>&, Buffers<float>&);
template void plain_stockham(const Plan<double>&, Buffers<double>&);
template void plain_transform(const Plan<float>&, SmoothTransform<float>, Buffers<float>&);

constinit const Engine kPlainFloat{2 * sizeof(float), work_size, run<float>};
constinit const Engine kPlainDouble{2 * sizeof(double), work_size, run<double>};

}  // namespace wick::fft
