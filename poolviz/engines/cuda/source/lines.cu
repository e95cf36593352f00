// Windows of any length, one AXIS in each launch, the innermost first. Partial results lie between the launches.
// Along neighbouring cells, a TEAM of threads reads one window together, in packs of PACK cells.
// At stride 1, a thread makes a GROUP of outputs, and reads only once the cells that their windows share.

// Gives the team's first thread the whole window. The threads' cells are interleaved, so argmaxes tell the order.
__device__ inline Partial merged_across_team(const Job& job, Partial own) {
  __shared__ Partial of_warps[BLOCK / 32];
  auto merge = [&](Partial other) { own = other.argmax < own.argmax ? merged(job, other, own) : merged(job, own, other); };
#pragma unroll
  for (int distance = (TEAM < 32 ? TEAM : 32) / 2; distance; distance /= 2) {
    merge({from_neighbour(own.value, distance), IS_MAX ? from_neighbour(own.argmax, distance) : -1});
  }
  if (TEAM > 32) {
    if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = own;
    __syncthreads();
    for (int warp = 1; warp < TEAM / 32 && threadIdx.x % TEAM == 0; warp++) merge(of_warps[threadIdx.x / 32 + warp]);
  }
  return own;
}

KERNEL lines(JOB, Tables tables, Buffer<const Source> x, Buffer<Result> y, Buffer<long long> indices, Buffer<int> error_flag,
             Buffer<const Total> values_in, Buffer<const Index> argmaxes_in, Buffer<Total> values_out, Buffer<Index> argmaxes_out) {
  const AxisTable& table = job.axes[AXIS];
  bool is_idle = thread_number() >= job.threads;  // but its warp needs it
  Index member = threadIdx.x % TEAM;
  Place p = place_of(is_idle ? 0 : (Index)(thread_number() / TEAM), job), line = p;
  p.at[AXIS] *= GROUP, line.at[AXIS] = 0;
  Index origin = offset(job.line_strides, line), step = AXIS == 2 && !CHANNELS_LAST ? 1 : (Index)job.line_strides[2 + AXIS];

  // Adds the pack at a position on the line, if `is_there`.
  auto with_pack = [&](Partial partial, Index position, bool is_there) {
    Index at = origin + position * step;
    if (!IS_FIRST) return merged(job, partial, {is_there ? values_in[at] : no_cells(job).value, is_there && TRACKS ? argmaxes_in[at] : -1});
    Source cells[PACK];
#pragma unroll
    for (int k = 0; k < PACK; k++) cells[k] = IS_MAX ? from_bits<Source>(job.least) : Source();
    if (is_there) load_pack<Source>(cells, x, at, PACK);
    line.at[AXIS] = position;
#pragma unroll
    for (int k = 0; k < PACK; k++) partial = with_cell(job, partial, as<Total>(cells[k]), in_plane(job, line.at[0], line.at[1], line.at[2]) + k);
    return partial;
  };

  Index start = (Index)table.start + p.at[AXIS], stop = start + (Index)table.taps, size = (Index)table.size;
  Index first = start + GROUP - 1 > 0 ? start + GROUP - 1 : 0, taps = (stop < size ? stop : size) - first, apart = 1;
  if (GROUP == 1) {
    Span span = span_of(job, tables, AXIS, p.at[AXIS]);
    first = span.first, taps = span.taps, apart = IS_DILATED ? (Index)table.step : 1;
  }
  Partial partials[GROUP], shared = no_cells(job);
#pragma unroll 1
  for (Index tap = member * PACK; tap < taps; tap += BATCH * TEAM * PACK) {
    Partial batch = no_cells(job);  // its loads are in flight together, and a sum by batches rounds less
#pragma unroll
    for (int k = 0; k < BATCH * TEAM * PACK; k += TEAM * PACK) batch = with_pack(batch, first + (tap + k) * apart, tap + k < taps);
    shared = merged(job, shared, batch);
  }
  partials[GROUP - 1] = TEAM > 1 ? merged_across_team(job, shared) : shared;
  Partial tail = no_cells(job);
#pragma unroll
  for (int i = GROUP - 2; i >= 0; i--) partials[i] = merged(job, with_pack(tail, start + i, is_below(start + i, size)), partials[i + 1]);
#pragma unroll
  for (int i = 1; i < GROUP; i++) {
    tail = with_pack(tail, stop + i - 1, is_below(stop + i - 1, size));
    partials[i] = merged(job, partials[i], tail);
  }
  if (is_idle || member) return;

  Total count = 1;
#pragma unroll
  for (int axis = 0; axis < 3; axis++) {
    if (IS_LAST && axis != AXIS) count = times(count, (Total)span_of(job, tables, axis, p.at[axis]).divisor);
  }
#pragma unroll
  for (int i = 0; i < GROUP; i++, p.at[AXIS]++) {
    if (i && p.at[AXIS] >= (Index)table.count) break;
    Index at = offset(job.y_strides, p);
    if (IS_LAST) {
      long long index;
      Total own_count = (Total)span_of(job, tables, AXIS, p.at[AXIS]).divisor;
      Total value = IS_MAX ? finished_max(job, tables, x, p, partials[i], index) : divided(job, partials[i].value, times(count, own_count));
      y[at] = stored(job, value, error_flag);
      if (HAS_INDICES) indices[at] = index;
    } else {
      values_out[at] = partials[i].value;
      if (TRACKS) argmaxes_out[at] = partials[i].argmax;
    }
  }
}
