// Of values with one index the last stays, so a first launch, with no `x`, finds out which that is for each cell.

KERNEL unpool(JOB, Tables tables, Buffer<const Source> y, Buffer<const Saved> indices, Buffer<Owner> owners, Buffer<Source> x,
              Buffer<int> error_flag) {
  if (thread_number() >= job.threads) return;
  Place p = place_of((Index)thread_number(), job);
  Index argmax = argmax_of(job, p, Window(job, tables, p), indices[offset(job.index_strides, p)], error_flag);
  if (argmax < 0) return;
  Index at = offset(job.dx_strides, p.n, p.c, 0, 0, argmax);
  if (!job.has_owners) atomicMax(&owners[at], (Owner)thread_number() + 1);
  else if (owners[at] == (Owner)thread_number() + 1) x[at] = y[offset(job.y_strides, p)];
}
