// Short-time analysis and synthesis, with a frame in each lane. Only for tuned.cc.

float* work_of(const Memory& memory, const Plan<float>& plan, int worker) {
  return static_cast<float*>(memory.work) + worker * frames_work_size(plan.buffer, 1);
}

LineFormat spectrum_format(const Frames& frames, int parts) {
  return {half_bins(frames.length), frames.bins_first ? frames.count * parts : parts, parts, 0};
}

// In reals.
Index spectrum_start(const Frames& frames, int parts, Index row, Index frame) {
  const Index bins = half_bins(frames.length);
  return (row * frames.count * bins + (frames.bins_first ? frame : frame * bins)) * parts;
}

// A frame's samples: in the signal itself, or padded into `spare` if the frame hangs over an end.
const float* samples_of(const Analysis& job, Index row, Index frame, float* spare) {
  const float* signal = job.signal + row * job.samples;
  const Index first = job.start + frame * job.frames.hop;
  const Index last = first + job.frames.length - 1;
  const bool reflects = job.mirror && (first < 0 || last > *job.mirror);
  if (!reflects && first >= job.before && last - job.before < job.samples) return signal + (first - job.before);
  const Index mirror = job.mirror.value_or(0);
  for (Index position = first; position <= last; ++position) {
    const Index at = (reflects ? mirror - std::abs(mirror - std::abs(position)) : position) - job.before;
    spare[position - first] = at >= 0 && at < job.samples ? signal[at] : job.fill;
  }
  return spare;
}

HWY_INLINE Floats power(const Complex<Lanes>& z) { return hn::MulAdd(z.re, z.re, z.im * z.im); }

// Squares would leave float32's range long before the magnitude does, so extreme numbers are scaled first.
HWY_INLINE Floats magnitude(const Complex<Lanes>& z) {
  const Floats size = hn::Abs(z.re) + hn::Abs(z.im);
  const auto large = size > splat(0x1p50F);
  const auto small = size < splat(0x1p-50F);
  const Floats up = splat(0x1p90F);
  const Floats down = splat(0x1p-90F);
  const Floats scale = hn::IfThenElse(large, down, hn::IfThenElse(small, up, splat(1)));
  const Floats undo = hn::IfThenElse(large, up, hn::IfThenElse(small, down, splat(1)));
  return hn::Sqrt(power({z.re * scale, z.im * scale})) * undo;
}

void measure_bins(Bins bins, Index count, float scale, float* data) {
  for (Index k = 0; k < count; ++k) {
    const auto z = Complex<Lanes>::load(data, k).scaled(scale);
    store(bins == Bins::kPower ? power(z) : magnitude(z), data + k * kLanes);
  }
}

void run_analysis(const Analysis& job, const Memory& memory, Workers workers) {
  const Frames& frames = job.frames;
  const Plan<float> plan(Kind::kRealToHalf, frames.length, frames.normalization, memory);
  const Index total = frames.rows * frames.count;
  const int parts = job.bins == Bins::kComplex ? 2 : 1;
  workers.for_ranges(divide_up(total, kLanes), plan.cost(), [&](Index begin, Index end, int worker) {
    for (Index group = begin; group < end; ++group) {
      Buffers<float> buffers = lane_buffers(work_of(memory, plan, worker), plan.buffer);
      Lines<const float> inputs;
      Lines<float> outputs;
      for (Index lane = 0; lane < kLanes; ++lane) {
        const auto [row, frame] = std::div(std::min(group * kLanes + lane, total - 1), frames.count);
        inputs[lane] = samples_of(job, row, frame, buffers.spare + lane * frames.length);
        outputs[lane] = job.spectra + spectrum_start(frames, parts, row, frame);
      }
      gather(inputs, {frames.length, 1, 1, 0}, frames.window, buffers.data);
      transform_lanes(plan, buffers);
      if (parts == 1) measure_bins(job.bins, half_bins(frames.length), plan.scale, buffers.data);
      scatter(buffers.data, parts == 1 ? 1 : plan.scale, outputs, spectrum_format(frames, parts));
    }
  });
}

// to = sums + frame * weights. `to` may lie ahead of `sums` in the same array, and null weights are ones.
void add_weighted(const float* sums, const float* frame, const float* weights, Index count, float* to) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const Floats samples = load(frame + i);
    store(load(sums + i) + (weights != nullptr ? samples * load(weights + i) : samples), to + i);
  }
  for (; i < count; ++i) to[i] = sums[i] + (weights != nullptr ? frame[i] * weights[i] : frame[i]);
}

void divide(const float* dividends, const float* divisors, Index count, float* to) {
  Index i = 0;
  for (; i + kLanes <= count; i += kLanes) store(load(dividends + i) / load(divisors + i), to + i);
  for (; i < count; ++i) to[i] = dividends[i] / divisors[i];
}

// Sums one row's frames as they come. Block b is the hop of samples at which frame b starts; no later frame reaches it.
class OverlapAdder {
 public:
  // `work` holds three frames.
  OverlapAdder(const Synthesis& job, Index row, float* work)
      : job_(job), signal_(job.signal + row * job.samples), sums_(work), envelope_(work + 2 * job.frames.length) {
    std::fill_n(sums_, job.frames.length + job.frames.hop, 0.0F);
  }

  // Moves on by one block, and adds the frame that starts there.
  void add(const float* frame) {
    add_weighted(sums_ + job_.frames.hop, frame, job_.frames.window, job_.frames.length, sums_);
  }
  void add_nothing() { std::copy_n(sums_ + job_.frames.hop, job_.frames.length, sums_); }

  // Writes the wanted part of the current block, whose number is `block`.
  void write(Index block) {
    const Index origin = block * job_.frames.hop;
    const Index first = std::max(origin, job_.start);
    const Index count = std::min(origin + job_.frames.hop, job_.start + job_.samples) - first;
    float* to = signal_ + (first - job_.start);
    if (job_.envelope == nullptr) {
      std::copy_n(sums_ + (first - origin), count, to);
    } else {
      update_envelope(block);
      divide(sums_ + (first - origin), envelope_ + (first - origin), count, to);
    }
  }

 private:
  // The envelope repeats, except near the ends, where some frames are missing.
  void update_envelope(Index block) {
    const Frames& frames = job_.frames;
    const std::pair<Index, Index> ages{std::min(block, (frames.length - 1) / frames.hop),
                                       std::max<Index>(block - (job_.envelope_frames - 1), 0)};
    if (std::exchange(ages_, ages) == ages) return;
    std::fill_n(envelope_, frames.hop, 0.0F);
    for (Index age = ages.first; age >= ages.second; --age) {
      const Index offset = age * frames.hop;
      add_weighted(envelope_, job_.envelope + offset, nullptr, std::min(frames.hop, frames.length - offset), envelope_);
    }
  }

  const Synthesis& job_;
  float* signal_;
  float* sums_;  // From the current block on: a frame's length, and then a hop of zeros.
  float* envelope_;
  std::pair<Index, Index> ages_{-1, -1};  // In blocks, of the oldest and the newest frame in `envelope_`.
};

// Writes the blocks from `begin` to `end`. It transforms the earlier frames that reach them too, so it needs no others.
void synthesize_blocks(const Synthesis& job, const Plan<float>& plan, Index row, Index begin, Index end, float* work) {
  const Frames& frames = job.frames;
  const Index frames_end = std::min(end, frames.count);
  const Index pitch = 2 * plan.buffer;
  OverlapAdder adder(job, row, work + 2 * kLanes * pitch);
  Index block = std::max<Index>(begin - (frames.length - 1) / frames.hop, 0);
  while (block < frames_end) {
    const Index count = std::min(kLanes, frames_end - block);
    Buffers<float> buffers = lane_buffers(work, plan.buffer);
    const float* spectra = job.spectra + spectrum_start(frames, 2, row, block);
    gather(evenly_spaced(spectra, spectrum_start(frames, 2, 0, 1), count), spectrum_format(frames, 2), nullptr,
           buffers.data);
    transform_lanes(plan, buffers);
    scatter(buffers.data, plan.scale, evenly_spaced(buffers.spare, pitch, kLanes), {frames.length, 1, 1, 0});
    for (Index lane = 0; lane < count; ++lane, ++block) {
      adder.add(buffers.spare + lane * pitch);
      if (block >= begin) adder.write(block);
    }
  }
  for (; block < end; ++block) {
    adder.add_nothing();
    if (block >= begin) adder.write(block);
  }
}

void run_synthesis(const Synthesis& job, const Memory& memory, Workers workers) {
  const Frames& frames = job.frames;
  const Plan<float> plan(Kind::kHalfToReal, frames.length, frames.normalization, memory);
  const Index first = job.start / frames.hop;
  const Index last = divide_up(job.start + job.samples, frames.hop);

  // A task's blocks and the frames that it repeats fill whole vectors, and the repeats stay a small part.
  const Index repeated = (frames.length - 1) / frames.hop;
  const Index share = divide_up(frames.rows * (last - first), workers.count() == 1 ? 1 : 4 * workers.count());
  const Index blocks = round_up(std::max(share, 8 * repeated) + repeated, kLanes) - repeated;
  const Index tasks_per_row = divide_up(last - first, blocks);
  const Index cost = std::min(plan.cost(), Workers::kMinTaskCost) * std::min<Index>(divide_up(blocks, kLanes), 1024);
  workers.for_ranges(frames.rows * tasks_per_row, cost, [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) {
      const Index from = first + task % tasks_per_row * blocks;
      synthesize_blocks(job, plan, task / tasks_per_row, from, std::min(from + blocks, last),
                        work_of(memory, plan, worker));
    }
  });
}
