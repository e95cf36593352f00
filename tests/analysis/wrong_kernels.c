/* A microcontroller's int8 pool with channels last. Each value of `bug` plants one mistake. It shares nothing with
 * poolviz's table. Sizes come from the layer that `configure` was given. */
#include <stdint.h>

enum { NONE, ZERO_PADDING, STARTS_AT_ZERO, NO_DIVISION, UNWRITTEN, CHANNEL_OFFSET, TRUNCATION, FLOOR, HALF_UP,
       HALF_EVEN, OVERFLOW_, UNSIGNED, SWAPPED, ROW_WRAP, NOT_RESET };
static int bug, is_max, N, C, H, W, KH, KW, SH, SW, PH, PW;

extern "C" void configure(const int *v) {
    bug = v[0], is_max = v[1], N = v[2], C = v[3], H = v[4], W = v[5];
    KH = v[6], KW = v[7], SH = v[8], SW = v[9], PH = v[10], PW = v[11];
}

static int divide(int sum, int n) {
    int below = sum / n - (sum % n < 0), twice_rest = 2 * (sum - below * n);
    switch (bug) {
    case NO_DIVISION: return sum;
    case TRUNCATION: return sum / n;
    case FLOOR: return below;
    case HALF_UP: return (sum + n / 2) / n;
    case HALF_EVEN: return below + (twice_rest > n || (twice_rest == n && (below & 1)));
    default: return sum > 0 ? (sum + n / 2) / n : (sum - n / 2) / n;
    }
}

extern "C" void pool(const int8_t *x, int8_t *y) {
    int OH = (H + 2 * PH - KH) / SH + 1, OW = (W + 2 * PW - KW) / SW + 1, total = N * OH * OW * C, best = -128;
    for (int o = 0; o < (bug == UNWRITTEN ? (total - 1) / 16 * 16 : total); o++) {
        int c = o % C, ow = o / C % OW, oh = o / C / OW % OH, n = o / C / OW / OH, sum = 0, count = 0;
        if (bug != NOT_RESET || c == 0) best = bug == STARTS_AT_ZERO ? 0 : -128;
        for (int h = oh * SH - PH; h < oh * SH - PH + KH; h++)
            for (int w = ow * SW - PW; w < ow * SW - PW + KW; w++) {
                int cell = h * (bug == SWAPPED ? H : W) + w, value = 0;
                if (h >= 0 && h < H && (bug == ROW_WRAP ? cell >= 0 && cell < H * W : w >= 0 && w < W))
                    value = x[(n * H * W + cell) * C + (bug == CHANNEL_OFFSET ? 0 : c)];
                else if (bug != ZERO_PADDING)
                    continue;
                if (bug == UNSIGNED) value = (uint8_t)value;
                if (value > best) best = value;
                sum = bug == OVERFLOW_ ? (int8_t)(sum + value) : sum + value;
                count++;
            }
        y[o] = (int8_t)(is_max ? best : divide(sum, count));
    }
}
