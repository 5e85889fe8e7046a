// The tuned engine's ways through a Job in any layout: a line in each lane, or line by line. Only for tuned.cc.

void run_line_per_lane(const Job& job, const Plan<float>& plan, float* work, Workers workers) {
  const Index count = line_count(job);
  workers.for_ranges(divide_up(count, kLanes), plan.cost(), [&](Index begin, Index end, int worker) {
    for (Index group = begin; group < end; ++group) {
      Lines<const float> inputs;
      Lines<float> outputs;
      for (Index lane = 0; lane < kLanes; ++lane) {
        const LineStart start = line_start(job, std::min(group * kLanes + lane, count - 1));
        inputs[lane] = static_cast<const float*>(job.input) + start.input;
        outputs[lane] = static_cast<float*>(job.output) + start.output;
      }
      Buffers<float> buffers = lane_buffers(work + worker * 4 * kLanes * plan.buffer, plan.buffer);
      gather(inputs, input_format(job), nullptr, buffers.data);
      transform_lanes(plan, buffers);
      scatter(buffers.data, plan.scale, outputs, output_format(job));
    }
  });
}

// Bailey's four steps. One transform, read as a matrix, becomes a batch down its columns and a batch along its rows.
// Both fill the lanes and fit the cache.
class FourStep {
 public:
  // The plan's smooth length is at least kMostLanes squared. `work` is as work_size() counts it.
  FourStep(const Plan<float>& plan, float* work, Workers workers)
      : roots_(plan.roots),
        height_(largest_divisor_up_to_root(static_cast<Index>(plan.smooth))),
        width_(static_cast<Index>(plan.smooth) / height_),
        lane_roots_(work),
        work_(work + 2 * kLanes * height_),
        workers_(workers) {
    for (Index k = 0; k < height_; ++k) {
      read_line(roots_, {.count = kLanes, .step = 2 * k, .parts = 1, .swap = 0}, lane_roots_ + 2 * k * kLanes, 1);
      read_line(roots_ + 1, {.count = kLanes, .step = 2 * k, .parts = 1, .swap = 0}, lane_roots_ + (2 * k + 1) * kLanes,
                1);
    }
  }

  // Each buffer has room for kLanes more columns, where the spare lanes of the last ones go.
  void operator()(Buffers<float>& line) const {
    transform_columns(line.data, height_, width_, [&](float* result, Index first) {
      twiddle(result, first);
      scatter(result, 1, evenly_spaced(line.spare + 2 * first * height_, 2 * height_, kLanes), {height_, 2, 2, 0});
    });
    transform_columns(line.spare, width_, height_, [&](float* result, Index first) {
      scatter(result, 1, evenly_spaced(line.data + 2 * first, 2, height_ - first), {width_, 2 * height_, 2, 0});
    });
  }

 private:
  static Index largest_divisor_up_to_root(Index number) {
    auto divisor = static_cast<Index>(std::sqrt(static_cast<double>(number)));
    while (number % divisor != 0) --divisor;
    return divisor;
  }

  void transform_columns(const float* matrix, Index height, Index width,
                         FunctionRef<void(float* result, Index first_column)> finish) const {
    workers_.for_ranges(divide_up(width, kLanes), 32 * height, [&](Index begin, Index end, int worker) {
      for (Index first = begin * kLanes; first < end * kLanes; first += kLanes) {
        Buffers<float> buffers = lane_buffers(work_ + worker * 4 * kLanes * width_, height);
        gather(evenly_spaced(matrix + 2 * first, 2, width - first), {height, 2 * width, 2, 0}, nullptr, buffers.data);
        smooth_transform(height, roots_, width, buffers);
        finish(buffers.data, first);
      }
    });
  }

  void twiddle(float* columns, Index first) const {
    using Z = Complex<Lanes>;
    for (Index k = 1; k < height_; ++k) {
      (Z::load(columns, k) * (Z::load(lane_roots_, k) * Z::splat(roots_, k * first))).store(columns, k);
    }
  }

  const float* roots_;
  Index height_;
  Index width_;        // At least the height.
  float* lane_roots_;  // Root number k * lane, for each k below the height.
  float* work_;
  Workers workers_;
};

bool is_plain_copy(LineFormat format) { return format.step == format.parts && format.swap == 0; }

void copy_scaled(const float* from, Index count, float scale, float* to) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) store(load(from + i) * splat(scale), to + i);
  for (; i < count; ++i) to[i] = from[i] * scale;
}

void run_line_by_line(const Job& job, const Plan<float>& plan, float* work, Workers workers) {
  const auto reals = static_cast<Index>(2 * long_buffer(plan.buffer));
  const FourStep four_step(plan, work + 2 * reals, workers);
  const LineFormat in = input_format(job);
  const LineFormat out = output_format(job);
  for (Index line = 0, count = line_count(job); line < count; ++line) {
    const LineStart start = line_start(job, line);
    const float* input = static_cast<const float*>(job.input) + start.input;
    float* output = static_cast<float*>(job.output) + start.output;
    Buffers<float> buffers{work, work + reals};
    if (is_plain_copy(in)) {
      std::copy_n(input, in.count * in.parts, buffers.data);
    } else {
      read_line(input, in, buffers.data, 1);
    }
    plain_transform<float>(plan, four_step, buffers);
    if (is_plain_copy(out)) {
      copy_scaled(buffers.data, out.count * out.parts, plan.scale, output);
    } else {
      write_line(buffers.data, 1, plan.scale, output, out);
    }
  }
}

void run_job(const Job& job, const Memory& memory, Workers workers) {
  const Plan<float> plan(job.kind, job.length, job.normalization, memory);
  if (SpreadTransform::suits(job, plan)) return run_spread(job, plan, static_cast<float*>(memory.work), workers);
  const bool mostly_idle = 4 * line_count(job) <= kLanes && plan.smooth >= kMostLanes * kMostLanes;
  const auto run = mostly_idle || plan.buffer > kLongestInLanes ? run_line_by_line : run_line_per_lane;
  run(job, plan, static_cast<float*>(memory.work), workers);
}
