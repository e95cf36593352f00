// Boxes: a thread for each bin of each channel. `tables` starts with each box's batch item.
// The tables are clipped to the map, so nothing here can read out of range.

struct Bin {
  Place p;
  Index item, channel, top, height, left, width;
  long long row_weights, column_weights;
  double divisor;

  __device__ Bin(const Job& job, Buffer<const long long> tables, Index i) : p(output_place(i, job)) {
    const AxisTable &rows = job.axes[1], &columns = job.axes[2];
    long long row = p.n * rows.count + p.at[1], column = p.n * columns.count + p.at[2];
    item = tables[p.n], channel = job.op == PSROI ? (p.c * rows.count + p.at[1]) * columns.count + p.at[2] : p.c;
    top = tables[rows.edges + 3 * row], height = tables[rows.edges + 3 * row + 1];
    left = tables[columns.edges + 3 * column], width = tables[columns.edges + 3 * column + 1];
    divisor = (double)tables[rows.edges + 3 * row + 2] * tables[columns.edges + 3 * column + 2];
    row_weights = rows.start + row * rows.taps, column_weights = columns.start + column * columns.taps;
  }

  __device__ float weight(const Job& job, Buffer<const float> weights, Index i, Index j) const {
    return job.op == ROI_ALIGN ? weights[row_weights + i] * weights[column_weights + j] : 1;
  }

  // RoIAlign's max mode. `points` holds each point's low cell, or -1 if it is outside, and the share of the next cell.
  __device__ double point_max(const Job& job, Buffer<const float> points, Buffer<const Source> x) const {
    double best = 0, inside = 0;
    for (long long i = row_weights; i < row_weights + job.axes[1].taps; i += 2)
      for (long long j = column_weights; j < column_weights + job.axes[2].taps; j += 2) {
        if (points[i] < 0 || points[j] < 0) continue;
        double value = 0;
        for (int corner = 0; corner < 4; corner++) {
          Index down = corner / 2, across = corner % 2, h = (Index)points[i] + down, w = (Index)points[j] + across;
          double share = (down ? points[i + 1] : 1.0 - points[i + 1]) * (across ? points[j + 1] : 1.0 - points[j + 1]);
          double part = share ? share * widen(x[offset(job.x_strides, item, channel, 0, h, w)]) : 0;
          value = job.op != CORNERS ? value + part : !corner || part > value ? part : value;
        }
        if (!inside++ || value > best) best = value;
      }
    return best < 0 && (inside < divisor || job.op == POINTS_OR_ZERO) ? 0 : best;
  }
};

KERNEL boxes(Job job, Buffer<const long long> tables, Buffer<const float> weights, Buffer<const Source> x, Buffer<Result> y,
             Buffer<long long> indices) {
  EACH(at, job.threads) {
    Bin bin(job, tables, at);
    if (job.op >= POINTS) {
      y[at] = Storing<Result>::of(bin.point_max(job, weights, x));
      continue;
    }
    Best best(job);
    double total = 0;
    for (Index i = 0; i < bin.height; i++)
      for (Index j = 0; j < bin.width; j++) {
        Cell cell = (Cell)widen(x[offset(job.x_strides, bin.item, bin.channel, 0, bin.top + i, bin.left + j)]);
        if (job.op == ROI) best.meet(job, cell, in_plane(job, 0, bin.top + i, bin.left + j));
        else total += bin.weight(job, weights, i, j) * cell;
      }
    y[at] = job.op == ROI && bin.height && bin.width ? stored_max(best.value) : Storing<Result>::of(total / bin.divisor);
    if (job.wants_indices) indices[at] = best.argmax;
  }
}

KERNEL find_special(Job job, Buffer<const Source> x, Buffer<int> error_flag) {
  EACH(i, job.threads) {
    Place p = place_of(i, job, job.channels, 1, job.axes[1].size, job.axes[2].size);
    if (!is_finite(widen(x[offset(job.x_strides, p)]))) error_flag[0] = 1;
  }
}

#if IS_BACKWARD
KERNEL boxes_backward(Job job, Buffer<const long long> tables, Buffer<const float> weights, Buffer<const Upstream> dy,
                      Buffer<const Saved> indices, Buffer<Result> dx, Buffer<int> error_flag) {
  EACH(at, job.threads) {
    Bin bin(job, tables, at);
    Result share = (Result)widen(dy[offset(job.dy_strides, bin.p)]);
    auto send = [&](long long i, long long j, Result amount) {
      atomicAdd(&dx[offset(job.dx_strides, bin.item, bin.channel, 0, bin.top + i, bin.left + j)], amount);
    };
    if (job.op == ROI) {
      long long argmax = (long long)widen(indices[offset(job.index_strides, bin.p)]), width = job.axes[2].size;
      long long i = argmax / width - bin.top, j = argmax % width - bin.left;
      if (argmax < -1 || argmax >= job.axes[1].size * width) flag_error(job, error_flag);
      else if (argmax >= 0 && i >= 0 && i < bin.height && j >= 0 && j < bin.width) send(i, j, share);
      continue;
    }
    for (Index i = 0; i < bin.height; i++)
      for (Index j = 0; j < bin.width; j++) send(i, j, (Result)(bin.weight(job, weights, i, j) * share / bin.divisor));
  }
}
#endif
