"""The fast CPU kernels: vectors of 16 lanes, separable passes, and threads. The general kernels stand behind them."""
