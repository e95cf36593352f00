// Any plan, from its tables: a thread for each output. Sums are in float64.

__device__ inline unsigned mixed(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

// The stream of draws.py.
__device__ inline float uniform_draw(const Job& job, const Place& p) {
  unsigned bits = ~(unsigned)job.seed;
  for (int i = 0; i < 5; i++) {
    if (i < 2 || i >= 5 - RANK) bits = mixed(mixed(bits + 0x9E3779B9u) + (unsigned)(i == 0 ? p.n : i == 1 ? p.c : p.at[i - 2]));
  }
  return (float)((bits >> 8) + 1) / 16777216.0f;
}

__device__ inline Result rescaled(const Job& job, Total total, const Window& window, Buffer<int> error_flag) {
  double cells = (double)window.spans[0].taps * window.spans[1].taps * window.spans[2].taps;
  if (job.rounding == STORED_AWAY) return as<Result>(round((double)total / cells));
  float factor = over((float)job.multiplier, DIVIDES ? (float)window.divisor() : (float)(1 / job.scale));
  float product = times((float)((double)total - cells * job.input_zero), factor);
  float exact = is_nan(product) ? 0 : product, zero = job.output_zero, lowest = widen(as<Result>(-1)) < 0 ? -128 : 0;
  if (!is_finite(factor) || roundf(exact) != rintf(exact)) flag_error(job, error_flag);
  float whole = job.rounding == STORED_EVEN ? rintf(exact + zero) : (job.rounding == EVEN ? rintf(exact) : roundf(exact)) + zero;
  return as<Result>(fminf(fmaxf(whole, lowest), lowest + 255));
}

KERNEL general(JOB, Tables tables, Buffer<const Source> x, Buffer<Result> y, Buffer<long long> indices, Buffer<int> error_flag) {
  if (thread_number() >= job.threads) return;
  Index i = (Index)thread_number();
  Place p = place_of(i, job);
  Window window(job, tables, p);
  Partial partial = no_cells(job);
  Total output = 0;
  long long index = -1;
  if (OP == MAX || OP == SUM || OP == AVG) {
    window.each(job, [&](Index d, Index h, Index w) {
      Cell cell = cell_at(job, x, p, d, h, w);
      if (OP == SUM && job.largest > 0 && fabs((double)cell) >= job.largest) flag_error(job, error_flag);
      partial = with_cell(job, partial, as<Total>(cell), in_plane(job, d, h, w));
      return true;
    });
    if (!IS_MAX && job.rounding) {
      y[i] = rescaled(job, partial.value, window, error_flag);
      return;
    }
    output = IS_MAX ? finished_max(job, tables, x, p, partial, index) : divided(job, partial.value, (Total)window.divisor());
  } else {
    double total = power_sum(job, x, p, window, job.power, job.absolute);
    if (OP == LP) output = raised(total * job.scale / (DIVIDES ? window.divisor() : 1), 1 / job.power);
    if (OP == MEAN && total > 0) output = power_sum(job, x, p, window, 2, false) / total;
    if (OP == RATIO) output = power_sum(job, x, p, window, 2, false) / (0x1p-126 + total);
    if (OP == DRAW) {
      double threshold = uniform_draw(job, p) * total, running = 0;
      window.each(job, [&](Index d, Index h, Index w) {
        running += output = as<double>(cell_at(job, x, p, d, h, w));
        if (running >= threshold) index = in_plane(job, d, h, w);
        return index < 0;
      });
      if (index < 0) flag_error(job, error_flag);
      index = numbered(job, p, index, window.first_tap(job));
    }
  }
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    bool is_set = !window.spans[axis].taps && job.axes[axis].has_empty && !(IS_MAX && job.has_unbeaten);
    if (is_set) output = from_bits<Total>(job.axes[axis].empty);
  }
  y[i] = stored(job, output, error_flag);
  if (HAS_INDICES) indices[i] = index;
}
