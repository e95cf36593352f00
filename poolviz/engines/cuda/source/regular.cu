// Short regular windows on contiguous planes. A thread makes GROUP outputs of a row, and reads each cell once.
// ROWS, COLUMNS, STRIDE, IS_MAX and IS_PACKED are compiled in. Packed rows are read and written 16 bytes at a time.

constexpr int REACH = (GROUP - 1) * STRIDE + COLUMNS;
template <class T> struct alignas(GROUP * sizeof(T)) Pack { T lanes[GROUP]; };

KERNEL regular(Job job, Buffer<const long long> tables, Buffer<const Source> x, Buffer<Result> y, Buffer<long long> indices,
               Buffer<int> error_flag) {
  const AxisTable& columns = job.axes[2];
  Index groups = ((Index)columns.count + GROUP - 1) / GROUP;
  EACH(thread, job.threads) {
    Place p = place_of(thread, job, job.channels, job.axes[0].count, job.axes[1].count, groups);
    p.at[2] *= GROUP;
    Index output = thread / groups * (Index)columns.count + p.at[2], left = (Index)columns.start + p.at[2] * STRIDE;
    Span slices = span_of(job.axes[0], tables, p.at[0]), rows = span_of(job.axes[1], tables, p.at[1]);
    Best best[GROUP] = {job, job, job, job};
    Cell totals[GROUP] = {};
    for (Index d = slices.first; d < slices.first + slices.taps; d++) {
#pragma unroll
      for (int row = 0; row < ROWS; row++) {
        if (row >= rows.taps) break;
        Index at = in_plane(job, d, rows.first + row, left), from = offset(job.x_strides, p.n, p.c, 0, 0, 0) + at;
        Cell cells[REACH];
#pragma unroll
        for (int k = 0; k < REACH; k += IS_PACKED ? GROUP : 1) {
          if constexpr (IS_PACKED) {
            Pack<Source> pack = load_pack<Pack<Source>, Source>(x, from + k);
#pragma unroll
            for (int lane = 0; lane < GROUP; lane++) cells[k + lane] = widen(pack.lanes[lane]);
          } else {
            cells[k] = left + k >= 0 && left + k < columns.size ? (Cell)widen(x[from + k]) : Cell(0);
          }
        }
#pragma unroll
        for (int tap = 0; tap < GROUP * COLUMNS; tap++) {
          int lane = tap / COLUMNS, k = lane * STRIDE + tap % COLUMNS;
          if (!IS_MAX) totals[lane] += cells[k];
          else if (IS_PACKED || (left + k >= 0 && left + k < columns.size)) best[lane].meet(job, cells[k], at + k);
        }
      }
    }
    Pack<Result> results;
    bool is_plain = IS_PACKED;
#pragma unroll
    for (int lane = 0; lane < GROUP; lane++) {
      if (p.at[2] + lane >= columns.count) break;
      // A max with no argmax, and a sum that left the range of its type, are rare: the general code has their rules.
      if (IS_MAX ? best[lane].argmax < 0 || !is_finite(best[lane].value) : !is_finite(totals[lane])) {
        is_plain = false;
        pool_window(job, tables, x, output + lane, y, indices, error_flag);
        results.lanes[lane] = y[output + lane];
        continue;
      }
      Cell divisor = job.divides ? (Cell)(slices.divisor * rows.divisor * span_of(columns, tables, p.at[2] + lane).divisor)
                                 : (Cell)job.fixed_divisor;
      results.lanes[lane] = Storing<Result>::of(IS_MAX ? best[lane].value : totals[lane] / divisor);
      if (IS_MAX && job.wants_indices) indices[output + lane] = numbered(job, p, best[lane].argmax, 0);
    }
    if (is_plain) {
      store_pack<Pack<Result>, Result>(y, output, results);
    } else {
#pragma unroll
      for (int lane = 0; lane < GROUP; lane++)
        if (p.at[2] + lane < columns.count) y[output + lane] = results.lanes[lane];
    }
  }
}
