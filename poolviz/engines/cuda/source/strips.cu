// Short regular windows. A thread makes DOWN rows of outputs, each ACROSS columns or LANES channels wide. It reduces
// each input row once, and gives that to every window over the row. The window's shape is compiled in.
// Loads are packs of PACK cells, the first of which starts PHASE cells before the window.

KERNEL strips(JOB, Tables tables, Buffer<const Source> x, Buffer<Result> y, Buffer<long long> indices, Buffer<int> error_flag) {
  const int WIDTH = ACROSS * LANES, ROW_SPAN = (ROWS - 1) * ROW_STEP + 1, HEIGHT = (DOWN - 1) * ROW_STRIDE + ROW_SPAN;
  const int REACH = ((PHASE + (ACROSS - 1) * COLUMN_STRIDE + (COLUMNS - 1) * COLUMN_STEP + 1) * LANES + PACK - 1) / PACK * PACK;
  if (thread_number() >= job.threads) return;
  const AxisTable &rows = job.axes[1], &columns = job.axes[2];
  Place p = place_of((Index)thread_number(), job);
  p.c *= LANES, p.at[1] *= DOWN, p.at[2] *= ACROSS;
  Index top = (Index)rows.start + p.at[1] * ROW_STRIDE, left = (Index)columns.start + p.at[2] * COLUMN_STRIDE - PHASE;
  Index column_step = CHANNELS_LAST ? (Index)job.x_strides[4] : 1;
  Span slices = span_of(job, tables, 0, p.at[0]);

  Partial partials[DOWN * WIDTH];
#pragma unroll
  for (int i = 0; i < DOWN * WIDTH; i++) partials[i] = no_cells(job);
#pragma unroll 1
  for (Index slice = 0; slice < slices.taps; slice++) {
    Index d = slices.first + slice * (Index)job.axes[0].step, corner = offset(job.x_strides, p.n, p.c, d, top, left);
#pragma unroll
    for (int row = 0; row < HEIGHT; row++) {
      Source cells[REACH];
#pragma unroll
      for (int k = 0; k < REACH; k++) cells[k] = IS_MAX ? from_bits<Source>(job.least) : Source();
#pragma unroll
      for (int k = 0; k < REACH; k += PACK) {
        if (is_below(top + row, (Index)rows.size) & is_below(left + k / LANES, (Index)columns.size)) {
          load_pack<Source>(cells + k, x, corner + row * (Index)job.x_strides[3] + k / LANES * column_step, PACK);
        }
      }
#pragma unroll
      for (int i = 0; i < WIDTH; i++) {
        Partial line = no_cells(job);
#pragma unroll
        for (int tap = 0; tap < COLUMNS; tap++) {
          int k = PHASE + i / LANES * COLUMN_STRIDE + tap * COLUMN_STEP;
          Partial cell = {as<Total>(cells[k * LANES + i % LANES]), in_plane(job, d, top + row, left + k)};
          line = IS_MAX && !IS_SPECIAL && !tap ? cell : with_cell(job, line, cell.value, cell.argmax);
        }
#pragma unroll
        for (int down = 0; down < DOWN; down++) {
          int tap = row - down * ROW_STRIDE;
          Partial& partial = partials[down * WIDTH + i];
          if (tap >= 0 && tap < ROW_SPAN && tap % ROW_STEP == 0) partial = tap || RANK == 3 ? merged(job, partial, line) : line;
        }
      }
    }
  }

  // Unless whole packs are stored, a thread at the end of a row has fewer outputs.
  int width = STORES_PACKS || (Index)columns.count - p.at[2] >= ACROSS ? WIDTH : (int)(columns.count - p.at[2]);
  Total counts[ACROSS];
#pragma unroll
  for (int i = 0; i < ACROSS; i++) counts[i] = i < width ? times((Total)slices.divisor, (Total)span_of(job, tables, 2, p.at[2] + i).divisor) : 0;
#pragma unroll
  for (int down = 0; down < DOWN; down++, p.at[1]++) {
    if (p.at[1] >= (Index)rows.count) break;
    Total row_count = (Total)span_of(job, tables, 1, p.at[1]).divisor;
    Index at = offset(job.y_strides, p);
    Result results[WIDTH];
    long long numbers[WIDTH];
#pragma unroll
    for (int i = 0; i < WIDTH; i++) {
      if (i >= width) break;
      Partial partial = partials[down * WIDTH + i];
      Place own = {p.n, p.c + i % LANES, {p.at[0], p.at[1], p.at[2] + i / LANES}};
      Total value = IS_MAX ? finished_max(job, tables, x, own, partial, numbers[i]) : divided(job, partial.value, times(row_count, counts[i / LANES]));
      results[i] = stored(job, value, error_flag);
      if (!STORES_PACKS) y[at + i] = results[i];
      if (!STORES_PACKS && HAS_INDICES) indices[at + i] = numbers[i];
    }
    if (STORES_PACKS) store_pack<Result>(results, y, at, WIDTH);
    if (STORES_PACKS && HAS_INDICES) store_pack<long long>(numbers, indices, at, WIDTH);
  }
}
