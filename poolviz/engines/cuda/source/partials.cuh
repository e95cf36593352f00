// The sum or the max of some of a window's cells, and the output that a whole window's becomes.
// Without IS_SPECIAL, a plan has PyTorch's rules, and the code for the others is left out.

struct Partial {
  Total value;
  Index argmax;
};

__device__ inline Partial no_cells(const Job& job) { return {IS_MAX ? from_bits<Total>(job.start) : Total(0), -1}; }

// Of equal cells the earlier wins, and of NaNs that win the later. So any grouping gives one max, if it keeps the order.
__device__ inline Partial merged(const Job& job, Partial earlier, Partial later) {
  if (!IS_MAX) return {plus(earlier.value, later.value), -1};
  bool wins = exceeds(later.value, earlier.value) | (NAN_WINS && is_nan(later.value));
  return {wins ? later.value : earlier.value, wins ? later.argmax : earlier.argmax};
}

// A float32 sum takes its cells times `shrink`, a power of two, so that it cannot overflow on the way.
__device__ inline Partial with_cell(const Job& job, Partial earlier, Total cell, Index at) {
  return IS_MAX ? merged(job, earlier, {cell, at}) : Partial{times_plus(cell, from_bits<Total>(job.shrink), earlier.value), -1};
}

// `count` is the product of the axes' divisors.
__device__ inline Total divided(const Job& job, Total total, Total count) {
  if (Total(0.5) == 0) return total;  // a sum of integers
  return over(total, times(DIVIDES ? count : from_bits<Total>(job.fixed_divisor), from_bits<Total>(job.shrink)));
}

__device__ inline Result stored(const Job& job, Total value, Buffer<int> error_flag) {
  if (IS_SPECIAL) {
    Total highest = from_bits<Total>(job.highest), lowest = times(highest, Total(-1));
    if (!is_finite(widen(as<Result>(value)))) flag_error(job, error_flag);
    // A start value below the range of a 16-bit float stands for its lowest.
    if (job.saturates || (IS_MAX && sizeof(Result) < sizeof(Total) && is_finite(value))) {
      value = exceeds(value, highest) ? highest : exceeds(lowest, value) ? lowest : value;
    }
  }
  return as<Result>(value);
}

// From an argmax's index in its plane to the framework's numbering.
__device__ inline long long numbered(const Job& job, const Place& p, long long argmax, long long first_tap) {
  if (!IS_SPECIAL) return argmax;
  if (argmax < 0 && job.no_argmax == MINUS_ONE) return -1;
  if (argmax < 0) argmax = job.no_argmax == FIRST_TAP ? first_tap : job.stand_in;
  if (job.counts_from_window) return argmax - first_tap;
  return argmax * job.cell_step + p.n * job.batch_step + p.c * job.channel_step;
}

// A window's max by the framework's rules, and its index.
__device__ inline Total finished_max(const Job& job, Tables tables, Buffer<const Source> x, const Place& p, Partial best, long long& index) {
  bool is_unbeaten = equals(best.value, no_cells(job).value), is_leading = IS_SPECIAL && job.keeps_leading_nan;
  Index first_tap = 0;
  if (is_leading || (HAS_INDICES && (is_unbeaten || (IS_SPECIAL && job.counts_from_window)))) {
    Window window(job, tables, p);
    first_tap = window.first_tap(job);
    if (!IS_SPECIAL || (job.first_starts && !window.is_empty())) {
      Total first = is_leading ? as<Total>(cell_at(job, x, p, window.spans[0].first, window.spans[1].first, window.spans[2].first)) : best.value;
      if (is_unbeaten || (is_leading && is_nan(first))) best = {first, first_tap};
    }
  }
  index = numbered(job, p, best.argmax, first_tap);
  return IS_SPECIAL && is_unbeaten && job.has_unbeaten ? from_bits<Total>(job.unbeaten) : best.value;
}
