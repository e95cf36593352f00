// Which output a thread has, and which cells its window reads.

using Tables = Buffer<const long long>;

__device__ inline long long thread_number() { return blockIdx.x * (long long)BLOCK + threadIdx.x; }

// For a number that is not negative. A GPU has no instruction that divides integers.
__device__ inline Index quotient(Index number, const Divider& by) {
  if (sizeof(Index) == 8) return number / by.value;
  return (Index)((unsigned long long)(unsigned)number * (unsigned)by.multiplier >> (unsigned)by.shift);
}

__device__ inline Index take_remainder(Index& number, const Divider& by) {
  Index whole = number;
  number = quotient(whole, by);
  return whole - number * (Index)by.value;
}

struct Place { Index n, c, at[3]; };

// Threads follow memory order, so that neighbours touch neighbouring addresses in either layout.
__device__ inline Place place_of(Index i, const Job& job) {
  Place p;
  if (CHANNELS_LAST) p.c = take_remainder(i, job.extents[0]);
#pragma unroll
  for (int axis = 2; axis >= 0; axis--) p.at[axis] = axis < 3 - RANK ? 0 : take_remainder(i, job.extents[1 + axis]);
  if (!CHANNELS_LAST) p.c = take_remainder(i, job.extents[0]);
  p.n = i;
  return p;
}

__device__ inline Index offset(const long long* strides, Index n, Index c, Index d, Index h, Index w) {
  return n * (Index)strides[0] + c * (Index)strides[1] + d * (Index)strides[2] + h * (Index)strides[3] + w * (Index)strides[4];
}

__device__ inline Index offset(const long long* strides, const Place& p) {
  return offset(strides, p.n, p.c, p.at[0], p.at[1], p.at[2]);
}

__device__ inline Index in_plane(const Job& job, Index d, Index h, Index w) {
  return (d * (Index)job.axes[1].size + h) * (Index)job.axes[2].size + w;
}

__device__ inline bool is_below(Index at, Index stop) { return sizeof(Index) == 8 ? at >= 0 && at < stop : (unsigned)at < (unsigned)stop; }

struct Span { Index first, taps, divisor; };

// Windows inside the input follow a formula, and the rest are in the plan's table.
__device__ inline Span span_of(const Job& job, Tables tables, int axis, Index at) {
  if (axis < 3 - RANK) return {0, 1, 1};
  const AxisTable& table = job.axes[axis];
  Index low = (Index)table.inner_low, high = (Index)table.inner_high;
  if (at >= low && at < high) return {(Index)table.start + at * (Index)table.stride, (Index)table.taps, (Index)table.taps};
  Index row = (Index)table.edges + 3 * (at < low ? at : at - high + low);
  return {(Index)tables[row], (Index)tables[row + 1], (Index)tables[row + 2]};
}

struct Window {
  Span spans[3];

  __device__ Window(const Job& job, Tables tables, const Place& p) {
#pragma unroll
    for (int axis = 0; axis < 3; axis++) spans[axis] = span_of(job, tables, axis, p.at[axis]);
  }

  __device__ bool is_empty() const { return !spans[0].taps || !spans[1].taps || !spans[2].taps; }
  __device__ Index first_tap(const Job& job) const { return in_plane(job, spans[0].first, spans[1].first, spans[2].first); }
  __device__ double divisor() const { return (double)spans[0].divisor * spans[1].divisor * spans[2].divisor; }

  // In reading order, until `visit` returns false.
  template <class Visit> __device__ void each(const Job& job, Visit visit) const {
    for (Index i = 0; i < spans[0].taps; i++)
      for (Index j = 0; j < spans[1].taps; j++)
        for (Index k = 0; k < spans[2].taps; k++)
          if (!visit(spans[0].first + i * (Index)job.axes[0].step, spans[1].first + j * (Index)job.axes[1].step,
                     spans[2].first + k * (Index)job.axes[2].step))
            return;
  }
};

// The padding layer is never made. This gives the input cell that a position copies, or −1 for a constant.
__device__ inline Index own_cell(const Job& job, int axis, Index position) {
  Index at = position - (Index)job.axes[axis].fill, last = (Index)job.axes[axis].own - 1;
  if (at >= 0 && at <= last) return at;
  return job.filling == REFLECT ? (at < 0 ? -at : 2 * last - at) : job.filling == REPLICATE ? (at < 0 ? 0 : last) : -1;
}

__device__ inline Cell cell_at(const Job& job, Buffer<const Source> x, const Place& p, Index d, Index h, Index w) {
  if (job.filling) {
    d = own_cell(job, 0, d), h = own_cell(job, 1, h), w = own_cell(job, 2, w);
    if (d < 0 || h < 0 || w < 0) return from_bits<Cell>(job.fill);
  }
  return as<Cell>(x[offset(job.x_strides, p.n, p.c, d, h, w)]);
}

__device__ inline double power_sum(const Job& job, Buffer<const Source> x, const Place& p, const Window& window, double power, bool absolute) {
  double total = 0;
  window.each(job, [&](Index d, Index h, Index w) {
    double cell = as<double>(cell_at(job, x, p, d, h, w));
    total += raised(absolute ? fabs(cell) : cell, power);
    return true;
  });
  return total;
}

// Asks the host to find out, by the CPU engine's rules, whether this input has an answer.
__device__ inline void flag_error(const Job& job, Buffer<int> error_flag) {
  if (job.reports_errors) error_flag[0] = 1;
}

// From the framework's numbering to an index in the plane: −1 for none, or for one that is outside it.
template <class Saved>
__device__ inline Index argmax_of(const Job& job, const Place& p, const Window& window, Saved saved, Buffer<int> error_flag) {
  long long index = (long long)widen(saved), cells = job.axes[0].size * job.axes[1].size * job.axes[2].size;
  if (index == -1 || window.is_empty()) return -1;
  index -= p.n * job.batch_step + p.c * job.channel_step;
  if (job.counts_from_window) index += window.first_tap(job);
  if (job.cell_step > 1) index = index % job.cell_step ? -1 : index / job.cell_step;
  if (widen(saved) == (long long)widen(saved) && index >= 0 && index < cells) return (Index)index;
  flag_error(job, error_flag);
  return -1;
}
