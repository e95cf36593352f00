// Any gradient of windows: a thread for each output, which adds to its window's cells.
// Total is the type that gradients are added in, Upstream is dy's, Pooled the output's and Saved the indices'.

KERNEL scatter(JOB, Tables tables, Buffer<const Upstream> dy, Buffer<const Saved> indices, Buffer<Total> dx, Buffer<int> error_flag,
               Buffer<const Source> x, Buffer<const Pooled> y) {
  if (thread_number() >= job.threads) return;
  Place p = place_of((Index)thread_number(), job);
  Window window(job, tables, p);
  auto send = [&](Index d, Index h, Index w, double amount) {
    d = own_cell(job, 0, d + job.axes[0].shift), h = own_cell(job, 1, h + job.axes[1].shift), w = own_cell(job, 2, w + job.axes[2].shift);
    if (d >= 0 && h >= 0 && w >= 0) atomicAdd(&dx[offset(job.dx_strides, p.n, p.c, d, h, w)], as<Total>(amount));
  };
  double common = as<double>(dy[offset(job.y_strides, p)]);
  if (job.route == FIRST) {
    Index argmax = argmax_of(job, p, window, indices[offset(job.index_strides, p)], error_flag), width = job.axes[2].size, height = job.axes[1].size;
    if (argmax >= 0) send(argmax / width / height, argmax / width % height, argmax % width, common);
    return;
  }
  common *= job.scale / (DIVIDES ? window.divisor() : 1);
  double output = OP == SUM || OP == AVG ? 0 : as<double>(y[thread_number()]);
  if (OP == LP) {
    if (output == 0) return;  // the root has no slope there, and frameworks say 0
    common /= raised(output, job.power - 1);
  } else if (OP == MEAN || OP == RATIO) {
    double total = power_sum(job, x, p, window, 1, false);
    if (OP == MEAN && !(total > 0)) return;
    common /= total;
  } else if (job.route == SHARED) {
    Index ties = 0;
    window.each(job, [&](Index d, Index h, Index w) { return ties += as<double>(cell_at(job, x, p, d, h, w)) == output, true; });
    common /= ties;
  }
  if (job.axes[1].shift + job.axes[2].shift && output <= 0) flag_error(job, error_flag);
  window.each(job, [&](Index d, Index h, Index w) {
    if (OP == SUM || OP == AVG) return send(d, h, w, common), true;
    double cell = as<double>(cell_at(job, x, p, d, h, w)), sign = cell > 0 ? 1 : cell < 0 ? -1 : cell;
    if (OP == LP) send(d, h, w, common * (job.absolute ? sign * raised(fabs(cell), job.power - 1) : raised(cell, job.power - 1)));
    else if (OP != MAX) send(d, h, w, common * (2 * cell - output));
    else if (job.route == ALL_CLOSE ? fabs(cell - output) < 1e-5 : cell >= output) return send(d, h, w, common), job.route != FIRST_AT_LEAST;
    return true;
  });
}
