// One output of any plan, from its tables. The specialised kernels leave their edges to this.

__device__ inline unsigned mixed(unsigned bits) {
  bits = (bits ^ bits >> 16) * 0x85EBCA6Bu;
  bits = (bits ^ bits >> 13) * 0xC2B2AE35u;
  return bits ^ bits >> 16;
}

// The stream of draws.py.
__device__ inline float uniform_draw(const Job& job, const Place& p) {
  unsigned bits = ~(unsigned)job.seed;
  for (int i = 0; i < 5; i++) {
    if (i < 2 || i >= 5 - job.rank) bits = mixed(mixed(bits + 0x9E3779B9u) + (unsigned)(i == 0 ? p.n : i == 1 ? p.c : p.at[i - 2]));
  }
  return (float)((bits >> 8) + 1) / 16777216.0f;
}

__device__ inline double power_sum(const Job& job, Buffer<const Source> x, const Place& p, const Window& window, double power, bool absolute) {
  double total = 0;
  window.each(job, [&](Index d, Index h, Index w) {
    double cell = (double)cell_at(job, x, p, d, h, w);
    total += raised(absolute ? fabs(cell) : cell, power);
    return true;
  });
  return total;
}

__device__ inline Result rescaled(const Job& job, Total total, const Window& window, Buffer<int> error_flag) {
  double cells = (double)window.spans[0].taps * window.spans[1].taps * window.spans[2].taps;
  if (job.rounding == STORED_AWAY) return Storing<Result>::of(round((double)total / cells));
  float factor = (float)job.multiplier / (float)window.divisor(job);
  volatile float product = (float)((double)total - cells * job.input_zero) * factor;  // or it is fused with the addition
  float exact = product == product ? product : 0, zero = job.output_zero;
  float lowest = widen(Storing<Result>::of(-1)) < 0 ? -128 : 0;
  if (!is_finite(factor) || roundf(exact) != rintf(exact)) flag_error(job, error_flag);
  float whole = job.rounding == STORED_EVEN ? rintf(exact + zero) : (job.rounding == EVEN ? rintf(exact) : roundf(exact)) + zero;
  return Storing<Result>::of(fminf(fmaxf(whole, lowest), lowest + 255));
}

__device__ inline void finish_max(const Job& job, const Place& p, Best best, long long first_tap, Index i, Buffer<Result> y,
                                  Buffer<long long> indices, Buffer<int> error_flag) {
  if (!is_finite(best.value)) flag_error(job, error_flag);
  y[i] = best.argmax < 0 && job.has_unbeaten ? constant<Result>(job.unbeaten) : stored_max(best.value);
  if (job.wants_indices) indices[i] = numbered(job, p, best.argmax, first_tap);
}

__device__ inline void finish_sum(const Job& job, Total total, double divisor, Index i, Buffer<Result> y, Buffer<int> error_flag) {
  if (!is_finite(total)) flag_error(job, error_flag);
  y[i] = job.op == SUM ? Storing<Result>::of(total) : Storing<Result>::of(total / divisor);
}

__device__ __noinline__ void pool_window(const Job& job, Buffer<const long long> tables, Buffer<const Source> x, Index i,
                                         Buffer<Result> y, Buffer<long long> indices, Buffer<int> error_flag) {
  Place p = output_place(i, job);
  Window window(job, tables, p);
  long long first_tap = in_plane(job, window.spans[0].first, window.spans[1].first, window.spans[2].first);
  Best best(job);
  if (job.op == MAX) {
    window.each(job, [&](Index d, Index h, Index w) {
      best.meet(job, cell_at(job, x, p, d, h, w), in_plane(job, d, h, w));
      return true;
    });
    finish_max(job, p, best, first_tap, i, y, indices, error_flag);
  } else if (job.op == SUM || job.op == AVG) {
    Total total = 0;
    window.each(job, [&](Index d, Index h, Index w) {
      Cell cell = cell_at(job, x, p, d, h, w);
      if (job.largest > 0 && fabs((double)cell) >= job.largest) flag_error(job, error_flag);
      total += cell;
      return true;
    });
    if (job.rounding) y[i] = rescaled(job, total, window, error_flag);
    else finish_sum(job, total, window.divisor(job), i, y, error_flag);
  } else {
    double total = power_sum(job, x, p, window, job.power, job.absolute), output = 0;
    if (job.op == LP) output = raised(total * job.scale / (job.divides ? window.divisor(job) : 1), 1 / job.power);
    if (job.op == MEAN && total > 0) output = power_sum(job, x, p, window, 2, false) / total;
    if (job.op == RATIO) output = power_sum(job, x, p, window, 2, false) / (0x1p-126 + total);
    if (job.op == DRAW) {
      double threshold = uniform_draw(job, p) * total, running = 0;
      window.each(job, [&](Index d, Index h, Index w) {
        running += output = (double)cell_at(job, x, p, d, h, w);
        if (running >= threshold) best.argmax = in_plane(job, d, h, w);
        return best.argmax < 0;
      });
      if (best.argmax < 0) flag_error(job, error_flag);
      if (job.wants_indices) indices[i] = numbered(job, p, best.argmax, first_tap);
    }
    y[i] = Storing<Result>::of(output);
  }
  for (int axis = 0; axis < 3; axis++) {
    if (!window.spans[axis].taps && job.axes[axis].has_empty && (job.op == MAX || !job.rounding)) {
      y[i] = constant<Result>(job.axes[axis].empty);
    }
  }
}
