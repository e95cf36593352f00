// Boxes. A thread has one bin of a BUNDLE of channels, which share its tables and its loops.

// RoIAlign's max mode. `points` holds each point's low cell, or -1 if it is outside, and the share of the next cell.
__device__ inline double point_max(const Job& job, const Bin& bin, Buffer<const float> points, Buffer<const Source> x, Index plane) {
  double best = 0, inside = 0;
  for (Index i = bin.row_weights; i < bin.row_weights + job.axes[1].taps; i += 2)
    for (Index j = bin.column_weights; j < bin.column_weights + job.axes[2].taps; j += 2) {
      if (points[i] < 0 || points[j] < 0) continue;
      double value = 0;
      for (int corner = 0; corner < 4; corner++) {
        Index down = corner / 2, across = corner % 2, h = (Index)points[i] + down, w = (Index)points[j] + across;
        double share = (down ? points[i + 1] : 1.0 - points[i + 1]) * (across ? points[j + 1] : 1.0 - points[j + 1]);
        double part = share ? share * as<double>(x[plane + offset(job.x_strides, 0, 0, 0, h, w)]) : 0;
        value = OP != CORNERS ? value + part : !corner || part > value ? part : value;
      }
      if (!inside++ || value > best) best = value;
    }
  return best < 0 && (inside < bin.divisor || OP == POINTS_OR_ZERO) ? 0 : best;
}

KERNEL boxes(JOB, Tables tables, Buffer<const Source> x, Buffer<Result> y, Buffer<long long> indices, Buffer<int> error_flag,
             Buffer<const float> weights) {
  if (thread_number() >= job.threads) return;
  Place p = place_of((Index)thread_number(), job);
  Bin bin(job, tables, p);
  Index planes[BUNDLE], apart = (Index)job.extents[0].value;
  Partial partials[BUNDLE];
#pragma unroll
  for (int k = 0; k < BUNDLE; k++) {
    planes[k] = bin.plane(job, job.x_strides, p.c + k * apart < (Index)job.channels ? p.c + k * apart : p.c);
    partials[k] = no_cells(job);
  }
#pragma unroll 1
  for (Index i = 0; i < bin.height && OP < POINTS; i++)
#pragma unroll 1
    for (Index j = 0; j < bin.width; j++) {
      Index at = offset(job.x_strides, 0, 0, 0, bin.top + i, bin.left + j);
      Total weight = times(bin.weight(weights, i, j), from_bits<Total>(job.shrink));
#pragma unroll
      for (int k = 0; k < BUNDLE; k++) {
        Total cell = as<Total>(x[planes[k] + at]);
        if (IS_MAX) partials[k] = merged(job, partials[k], {cell, in_plane(job, 0, bin.top + i, bin.left + j)});
        else partials[k].value = times_plus(cell, weight, partials[k].value);
      }
    }
  bool has_cells = bin.height && bin.width;
#pragma unroll
  for (int k = 0; k < BUNDLE; k++, p.c += apart) {
    if (p.c >= (Index)job.channels) break;
    Total value = has_cells ? partials[k].value : 0;
    if (!IS_MAX) value = OP >= POINTS ? as<Total>(point_max(job, bin, weights, x, planes[k])) : divided(job, value, bin.divisor);
    Index at = offset(job.y_strides, p);
    y[at] = stored(job, value, error_flag);
    if (HAS_INDICES) indices[at] = partials[k].argmax < 0 && has_cells && job.first_starts ? in_plane(job, 0, bin.top, bin.left) : partials[k].argmax;
  }
}
