/* The forward and backward passes of the paper's network, for a CPU.
 *
 * This file changes no result: it computes what torch computes for three 5 x 5 convolutions of four
 * channels, each with batch normalisation and a rectifier, and then a dense layer. compiled.py
 * builds and calls it, and the tests hold it to torch's gradient at both widths of vector.
 *
 * Three ideas make it fast.
 *
 * 1. A row of 28 pixels is stored as 32 floats, a whole number of vectors. The four spare zeros pad
 *    that row and the next, so along a row each tap of a kernel is a load at a fixed offset.
 * 2. Down the columns, the convolutions use Winograd's minimal filtering. Eight rows of input are
 *    transformed to eight "points". Each point is convolved with one transformed row of the kernel,
 *    and the results are transformed to a "tile" of four rows of output. That takes 8 products
 *    where the plain sum takes 20.
 * 3. Batch normalisation needs a layer of every image before the next layer of any, and a batch
 *    does not fit in cache. So the long loops prefetch the image that comes next.
 *
 * Vectors are those of GCC and Clang, which compile for any processor.
 */
#include <math.h>
#include <string.h>

/* ---- The processor ---------------------------------------------------------------------------- */

/* LANES is the number of floats in a vector. The tests set it, to try both widths anywhere. */
#ifndef LANES
#ifdef __AVX512F__
#define LANES 16
#else
#define LANES 8
#endif
#endif

/* The running sums of an inner loop must stay in registers. AVX-512 has 32 of them. AVX2 has 16, and
 * ARM's 32 hold 16 vectors of 8. `convolve` keeps CHANNELS * BLOCK sums, `correlate` GROUP * TAPS. */
#if LANES == 16
enum { BLOCK = 5, GROUP = 4 };
#else
enum { BLOCK = 2, GROUP = 2 };
#endif

/* Stops the compiler from loading an unaligned vector again for each of its uses. */
#if defined(__AVX512F__) || (defined(__AVX__) && LANES == 8)
#define KEEP_IN_REGISTER(x) __asm__("" : "+v"(x))
#else
#define KEEP_IN_REGISTER(x)
#endif

/* The slopes of images long since learnt are subnormal numbers, on which x86 is very slow. These two
 * functions treat them as zero during a pass, and then give the caller its own mode back. */
#ifdef __SSE__
#include <xmmintrin.h>
enum { FLUSH_TO_ZERO = 0x8000, SUBNORMALS_ARE_ZERO = 0x0040 };
static unsigned flush_subnormals(void) {
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | FLUSH_TO_ZERO | SUBNORMALS_ARE_ZERO);
    return mode;
}
static void restore_subnormals(unsigned mode) { _mm_setcsr(mode); }
#else
static unsigned flush_subnormals(void) { return 0; }
static void restore_subnormals(unsigned mode) { (void)mode; }
#endif

#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT
#endif

#define INLINE static inline __attribute__((always_inline))
/* Loops of i from 0 to n - 1: as the compiler likes, never unrolled, and fully unrolled. */
#define EACH(i, n) for (int i = 0; i < (n); i++)
#define ROLLED(i, n) _Pragma("GCC unroll 1") EACH(i, n)
#define UNROLLED(i, n) _Pragma("GCC unroll 8") EACH(i, n)

/* ---- Shapes ----------------------------------------------------------------------------------- */

enum {
    LAYERS = 3,
    CHANNELS = 4,
    TAPS = 5,                /* the side of a kernel */
    MARGIN = TAPS / 2,       /* the zeros around an image */
    SIDE = 28,
    PIXELS = SIDE * SIDE,
    PARTS = 32 / LANES,      /* vectors in a padded row */
    TILE = 4,                /* rows of output in a tile */
    TILES = SIDE / TILE,
    POINTS = TILE + TAPS - 1,
    STRIP = TILES * PARTS,   /* vectors of one point and channel, over all the tiles */
    CACHE_LINE = 64,
};
static const double EPSILON = 1e-5; /* what torch's BatchNorm2d adds to the variance */

typedef float Vector __attribute__((vector_size(4 * LANES), aligned(4), may_alias));
typedef int Bits __attribute__((vector_size(4 * LANES)));
typedef Vector Image[CHANNELS][SIDE][PARTS];
typedef Vector Points[POINTS][CHANNELS][1 + STRIP + 1]; /* with a vector of zeros at each end */
typedef float Kernel[POINTS][CHANNELS][TAPS][CHANNELS]; /* point, source, column, target */

/* The parameters, or their gradient. `dense` is the second logit's weights less the first's. */
typedef struct {
    Image dense;
    float kernel[LAYERS][CHANNELS][CHANNELS][TAPS][TAPS]; /* layer, output, input, row, column */
    float gain[LAYERS][CHANNELS];
    float offset[LAYERS][CHANNELS];
} Net;

/* One layer's statistics over the batch. */
typedef struct {
    float mean[CHANNELS];
    float variance[CHANNELS];
} Statistics;

/* One channel's normalisation, y = scale * z + shift. `inverse` is 1 / (standard deviation). */
typedef struct {
    float mean, inverse, scale, shift;
} Norm;

/* Two sums over a channel of the batch. Going forward they are those of z and of its square. Going
 * back they are those of the slope dy, and of dy times the standardised z. */
typedef struct {
    double first, second;
} Sums;

/* Room for the image in hand. */
typedef struct {
    Points input, slope, output;
    Image pixels;
    Vector kernel_sums[POINTS][CHANNELS][CHANNELS][TAPS]; /* point, input, output, column */
} __attribute__((aligned(CACHE_LINE))) Work;

/* ---- Small helpers ---------------------------------------------------------------------------- */

/* 1 on the pixels of a row and 0 on its padding. */
static const union {
    float floats[32];
    Vector part[PARTS];
} INSIDE = {{[0 ... SIDE - 1] = 1}};

/* The sum of a vector's lanes. */
INLINE float total(Vector vector) {
    typedef float Four __attribute__((vector_size(16)));
    union {
        Vector whole;
        Four fours[LANES / 4];
    } split = {vector};
    Four sum = split.fours[0];
    UNROLLED(i, LANES / 4 - 1) sum += split.fours[i + 1];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/* `value` where the rectifier lets the normalised z through, and 0 elsewhere. */
INLINE Vector where_active(Vector z, Norm norm, Vector value) {
    return (Vector)((Bits)value & (norm.scale * z + norm.shift > 0));
}

INLINE Vector rectified(Vector z, Norm norm) {
    return where_active(z, norm, norm.scale * z + norm.shift);
}

/* The pixels that one column of a kernel sees from the vector at `place`. */
INLINE Vector tap(const Vector *place, int column) {
    Vector shifted = *(const Vector *)((const float *)place + column - MARGIN);
    KEEP_IN_REGISTER(shifted);
    return shifted;
}

/* Prefetch one of `steps` equal shares of an image. An address past the batch is harmless. */
INLINE void prefetch(const void *image, unsigned step, unsigned steps) {
    const unsigned lines = sizeof(Image) / CACHE_LINE;
    const unsigned share = (lines + steps - 1) / steps;
    const unsigned first = step * lines / steps;
    UNROLLED(i, (int)share) __builtin_prefetch((const char *)image + CACHE_LINE * (first + i), 0, 2);
}

static void get_norms(const Net *net, const Statistics *statistics, int layer, Norm *norms) {
    EACH(c, CHANNELS) {
        float mean = statistics[layer].mean[c];
        float inverse = 1 / sqrt(statistics[layer].variance[c] + EPSILON);
        float scale = net->gain[layer][c] * inverse;
        norms[c] = (Norm){mean, inverse, scale, net->offset[layer][c] - scale * mean};
    }
}

/* ---- Winograd's transforms, for the points 0, 1, -1, 2, -2, 1/2, -1/2 and infinity ------------- */

static const float ROWS_TO_POINTS[POINTS][POINTS] = {
    {1, 0, -5.25, 0, 5.25, 0, -1, 0},
    {0, 1, 1, -4.25, -4.25, 1, 1, 0},
    {0, -1, 1, 4.25, -4.25, -1, 1, 0},
    {0, .5, .25, -2.5, -1.25, 2, 1, 0},
    {0, -.5, .25, 2.5, -1.25, -2, 1, 0},
    {0, 2, 4, -2.5, -5, .5, 1, 0},
    {0, -2, 4, 2.5, -5, -.5, 1, 0},
    {0, -1, 0, 5.25, 0, -5.25, 0, 1},
};

/* Row r holds the r-th power of each point. */
static const float POINTS_TO_TILE[TILE][POINTS] = {
    {1, 1, 1, 1, 1, 1, 1, 0},
    {0, 1, -1, 2, -2, .5, -.5, 0},
    {0, 1, 1, 4, 4, .25, .25, 0},
    {0, 1, -1, 8, -8, .125, -.125, 1},
};

/* to[i] += entry * from[j], for i < rows and j < columns, where `entry` is an element of one of the
 * two matrices, written in i and j. The loops are unrolled, so the compiler drops the zeros. */
#define MULTIPLY(to, rows, entry, from, columns) \
    UNROLLED(i, rows) UNROLLED(j, columns) if (entry) (to)[i] += (entry) * (from)[j]

/* The weight of a kernel's row in its transform at a point. */
static double row_weight(int point, int row) {
    const double divisor[] = {1, -4.5, -4.5, 90, 90, 45 / 32., 45 / 32.};
    if (point == POINTS - 1) return row == TAPS - 1;
    return pow(POINTS_TO_TILE[1][point], row) / divisor[point];
}

/* Transform a layer's kernel. `flipped` is its transpose, which carries slopes back. */
static void get_kernels(const Net *net, int layer, Kernel plain, Kernel flipped) {
    EACH(p, POINTS) EACH(o, CHANNELS) EACH(c, CHANNELS) EACH(column, TAPS) {
        double sum = 0;
        EACH(row, TAPS) sum += row_weight(p, row) * net->kernel[layer][o][c][row][column];
        plain[p][c][column][o] = sum;
        flipped[p][o][TAPS - 1 - column][c] = sum;
    }
}

/* ---- One image, forward ----------------------------------------------------------------------- */

/* Transform one part of a channel's rows, with their margins, into work->input. */
INLINE void transform_rows(Work *work, int channel, int part, const Vector *rows) {
    ROLLED(t, TILES) {
        Vector points[POINTS] = {0};
        MULTIPLY(points, POINTS, ROWS_TO_POINTS[i][j], rows + TILE * t, POINTS);
        UNROLLED(p, POINTS) work->input[p][channel][1 + PARTS * t + part] = points[p];
    }
}

/* Fill work->input with what the first layer sees: the pixels. */
INLINE void load_pixels(Work *work, const float *pixels) {
    Vector rows[MARGIN + SIDE + MARGIN] = {0};
    EACH(r, SIDE) {
        memcpy(work->pixels[0][r], pixels + r * SIDE, SIDE * sizeof(float));
        __builtin_prefetch(pixels + PIXELS + r * SIDE, 0, 2);
        __builtin_prefetch(pixels + PIXELS + r * SIDE + SIDE / 2, 0, 2);
    }
    ROLLED(h, PARTS) {
        EACH(r, SIDE) rows[MARGIN + r] = work->pixels[0][r][h];
        transform_rows(work, 0, h, rows);
    }
}

/* Fill work->input with what a later layer sees: the z below it, normalised and rectified. */
INLINE void load_layer(Work *work, Image z, const Norm *norms) {
    Vector rows[MARGIN + SIDE + MARGIN] = {0};
    ROLLED(c, CHANNELS) ROLLED(h, PARTS) {
        Norm norm = norms[c];
        EACH(r, SIDE) rows[MARGIN + r] = rectified(z[c][r][h], norm) * INSIDE.part[h];
        transform_rows(work, c, h, rows);
    }
}

/* Convolve `size` vectors of one point's strip, from `start` on, into work->output. */
INLINE void convolve_block(Work *work, int channels, Points from, Kernel kernel, int p, int start,
                           int size) {
    Vector sum[CHANNELS][BLOCK] = {0};
    ROLLED(c, channels) UNROLLED(column, TAPS) UNROLLED(v, size) {
        Vector x = tap(from[p][c] + 1 + start + v, column);
        UNROLLED(o, CHANNELS) sum[o][v] += kernel[p][c][column][o] * x;
    }
    UNROLLED(o, CHANNELS) UNROLLED(v, size) work->output[p][o][1 + start + v] = sum[o][v];
}

/* Convolve every point along its rows into work->output, and meanwhile prefetch two images. */
INLINE void convolve(Work *work, int channels, Points from, Kernel kernel, const void *next,
                     const void *other) {
    enum { BLOCKS = STRIP / BLOCK, REST = STRIP % BLOCK };
    ROLLED(p, POINTS) {
        ROLLED(b, BLOCKS) {
            prefetch(next, p * BLOCKS + b, POINTS * BLOCKS);
            prefetch(other, p * BLOCKS + b, POINTS * BLOCKS);
            convolve_block(work, channels, from, kernel, p, b * BLOCK, BLOCK);
        }
        if (REST > 0) convolve_block(work, channels, from, kernel, p, STRIP - REST, REST);
    }
}

/* Transform work->output into the rows of z, and add them to the batch's sums. */
static void store(Work *work, Image z, Sums *sums) {
    ROLLED(c, CHANNELS) {
        Vector plain = {0};
        Vector squares = {0};
        ROLLED(t, TILES) UNROLLED(h, PARTS) {
            Vector points[POINTS];
            Vector row[TILE] = {0};
            UNROLLED(p, POINTS) points[p] = work->output[p][c][1 + PARTS * t + h];
            MULTIPLY(row, TILE, POINTS_TO_TILE[i][j], points, POINTS);
            UNROLLED(r, TILE) {
                row[r] *= INSIDE.part[h];
                z[c][TILE * t + r][h] = row[r];
            }
            plain += (row[0] + row[1]) + (row[2] + row[3]);
            squares += row[0] * row[0] + row[1] * row[1] + row[2] * row[2] + row[3] * row[3];
        }
        sums[c].first += total(plain);
        sums[c].second += total(squares);
    }
}

/* The second logit less the first, without the biases, from the top layer's z. */
INLINE float dense_lead(const Net *net, Image *z, const Norm *norms) {
    Vector sum[PARTS] = {0};
    EACH(c, CHANNELS) EACH(r, SIDE) {
        prefetch(z + 1, c * SIDE + r, CHANNELS * SIDE);
        UNROLLED(h, PARTS) sum[h] += net->dense[c][r][h] * rectified((*z)[c][r][h], norms[c]);
    }
    UNROLLED(h, PARTS - 1) sum[0] += sum[h + 1];
    return total(sum[0]);
}

/* ---- One image, backward ---------------------------------------------------------------------- */

/* Take the `slope` of one image's lead back through the dense layer, into `dense` and `sums`. */
INLINE void dense_backward(const Net *net, Image *z, const Norm *norms, float slope, Image dense,
                           Sums *sums) {
    EACH(c, CHANNELS) {
        Norm norm = norms[c];
        Vector plain = {0};
        Vector moment = {0};
        EACH(r, SIDE) {
            prefetch(z + 1, c * SIDE + r, CHANNELS * SIDE);
            UNROLLED(h, PARTS) {
                Vector x = (*z)[c][r][h];
                Vector dy = where_active(x, norm, net->dense[c][r][h]);
                dense[c][r][h] += slope * rectified(x, norm);
                plain += dy;
                moment += dy * (x - norm.mean);
            }
        }
        sums[c].first += slope * total(plain);
        sums[c].second += slope * total(moment) * norm.inverse;
    }
}

/* Take `factor * dy` back through the normalisation of z, and transform it into work->slope:
 *
 *     dz = scale * (dy - mean(dy) - standardised z * mean(dy * standardised z)).
 *
 * At the top, dy is the dense layer's weights, which have yet to pass the rectifier. */
INLINE void load_slope(Work *work, Image dy, float factor, int is_top, Image z, const Norm *norms,
                       const Sums *means) {
    ROLLED(c, CHANNELS) {
        Norm norm = norms[c];
        float gain = norm.scale * factor;
        float tilt = norm.scale * norm.inverse * means[c].second;
        float level = norm.scale * means[c].first - tilt * norm.mean;
        ROLLED(t, TILES) UNROLLED(h, PARTS) {
            Vector rows[TILE];
            Vector points[POINTS] = {0};
            UNROLLED(r, TILE) {
                Vector x = z[c][TILE * t + r][h];
                Vector slope = dy[c][TILE * t + r][h];
                if (is_top) slope = where_active(x, norm, slope);
                rows[r] = (gain * slope - level - tilt * x) * INSIDE.part[h];
            }
            MULTIPLY(points, POINTS, POINTS_TO_TILE[j][i], rows, TILE);
            UNROLLED(p, POINTS) work->slope[p][c][1 + PARTS * t + h] = points[p];
        }
    }
}

/* Add the products of work->slope and work->input to the kernel's gradient, and meanwhile prefetch
 * two images. */
INLINE void correlate(Work *work, int channels, const void *next, const void *other) {
    enum { GROUPS = CHANNELS / GROUP };
    const unsigned steps = POINTS * channels * GROUPS * STRIP;
    unsigned step = 0;
    ROLLED(p, POINTS) ROLLED(c, channels) ROLLED(g, GROUPS) {
        const int first = GROUP * g;
        Vector sum[GROUP][TAPS] = {0};
        ROLLED(v, STRIP) {
            prefetch(step % 2 ? next : other, step / 2, steps / 2);
            step++;
            UNROLLED(column, TAPS) {
                Vector x = tap(work->input[p][c] + 1 + v, column);
                UNROLLED(o, GROUP) sum[o][column] += work->slope[p][first + o][1 + v] * x;
            }
        }
        UNROLLED(o, GROUP) UNROLLED(column, TAPS) {
            work->kernel_sums[p][c][first + o][column] += sum[o][column];
        }
    }
}

/* The transpose of `load_layer`: take work->output back through the rectifier of z, into dy. */
static void unload_layer(Work *work, Image dy, Image z, const Norm *norms, Sums *sums) {
    ROLLED(c, CHANNELS) {
        Norm norm = norms[c];
        Vector plain = {0};
        Vector moment = {0};
        ROLLED(h, PARTS) {
            Vector rows[MARGIN + SIDE + MARGIN];
            Vector carry[TILE] = {0}; /* the rows that one tile shares with the next */
            ROLLED(t, TILES) {
                Vector points[POINTS];
                Vector tile[POINTS] = {carry[0], carry[1], carry[2], carry[3]};
                UNROLLED(p, POINTS) points[p] = work->output[p][c][1 + PARTS * t + h];
                MULTIPLY(tile, POINTS, ROWS_TO_POINTS[j][i], points, POINTS);
                UNROLLED(r, TILE) {
                    rows[TILE * t + r] = tile[r];
                    carry[r] = tile[TILE + r];
                }
            }
            UNROLLED(r, TILE) rows[SIDE + r] = carry[r];
            EACH(r, SIDE) {
                Vector x = z[c][r][h];
                Vector slope = where_active(x, norm, rows[MARGIN + r] * INSIDE.part[h]);
                dy[c][r][h] = slope;
                plain += slope;
                moment += slope * (x - norm.mean);
            }
        }
        sums[c].first += total(plain);
        sums[c].second += total(moment) * norm.inverse;
    }
}

/* ---- The batch -------------------------------------------------------------------------------- */

/* Fill z, of LAYERS * n images, with each convolution less its bias, and `leads` with each image's
 * second logit less its first. With `measure`, the statistics are the batch's, and are written. */
EXPORT void forward(long n, int measure, const Net *net, const float *pixels, Image *z,
                    Statistics *statistics, float *leads) {
    unsigned mode = flush_subnormals();
    Work work = {0};
    Norm norms[CHANNELS];
    EACH(layer, LAYERS) {
        Sums sums[CHANNELS] = {0};
        Kernel kernel, flipped;
        get_kernels(net, layer, kernel, flipped);
        for (long i = 0; i < n; i++) {
            Image *here = z + layer * n + i;
            if (layer == 0) {
                load_pixels(&work, pixels + i * PIXELS);
                convolve(&work, 1, work.input, kernel, here + 1, here + 1);
            } else {
                Image *below = here - n;
                load_layer(&work, *below, norms);
                convolve(&work, CHANNELS, work.input, kernel, here + 1, below + 1);
            }
            store(&work, *here, sums);
        }
        if (measure) EACH(c, CHANNELS) {
            double mean = sums[c].first / (n * PIXELS);
            statistics[layer].mean[c] = mean;
            statistics[layer].variance[c] = sums[c].second / (n * PIXELS) - mean * mean;
        }
        get_norms(net, statistics, layer, norms);
    }
    for (long i = 0; i < n; i++) leads[i] = dense_lead(net, z + (LAYERS - 1) * n + i, norms);
    restore_subnormals(mode);
}

/* Fill `gradient`, which starts at zero, from the slope of the loss in each lead. The statistics
 * must be the batch's. To save memory, the slopes dy of a layer overwrite the z of the one above. */
EXPORT void backward(long n, Net *net, const float *pixels, Image *z, const Statistics *statistics,
                     const float *slopes, Net *gradient) {
    const int top = LAYERS - 1;
    unsigned mode = flush_subnormals();
    Work work = {0};
    Sums sums[LAYERS][CHANNELS] = {0};
    Norm norms[LAYERS][CHANNELS];
    EACH(layer, LAYERS) get_norms(net, statistics, layer, norms[layer]);

    for (long i = 0; i < n; i++) {
        dense_backward(net, z + top * n + i, norms[top], slopes[i], gradient->dense, sums[top]);
    }

    for (int layer = top; layer >= 0; layer--) {
        Kernel kernel, flipped;
        Sums means[CHANNELS];
        get_kernels(net, layer, kernel, flipped);
        EACH(c, CHANNELS) {
            gradient->offset[layer][c] = sums[layer][c].first;
            gradient->gain[layer][c] = sums[layer][c].second;
            means[c].first = sums[layer][c].first / (n * PIXELS);
            means[c].second = sums[layer][c].second / (n * PIXELS);
        }

        memset(work.kernel_sums, 0, sizeof work.kernel_sums);
        for (long i = 0; i < n; i++) {
            Image *here = z + layer * n + i;
            Image *above = layer == top ? here : here + n;
            if (layer == top) {
                load_slope(&work, net->dense, slopes[i], 1, *here, norms[layer], means);
            } else {
                load_slope(&work, *above, 1, 0, *here, norms[layer], means);
            }
            if (layer == 0) {
                load_pixels(&work, pixels + i * PIXELS);
                correlate(&work, 1, here + 1, above + 1);
            } else {
                Image *below = here - n;
                load_layer(&work, *below, norms[layer - 1]);
                correlate(&work, CHANNELS, here + 1, below + 1);
                convolve(&work, CHANNELS, work.slope, flipped, above + 1, above + 1);
                unload_layer(&work, *here, *below, norms[layer - 1], sums[layer - 1]);
            }
        }

        /* The transpose of `get_kernels`. */
        EACH(p, POINTS) EACH(c, CHANNELS) EACH(o, CHANNELS) EACH(column, TAPS) {
            double sum = total(work.kernel_sums[p][c][o][column]);
            EACH(row, TAPS) gradient->kernel[layer][o][c][row][column] += row_weight(p, row) * sum;
        }
    }
    restore_subnormals(mode);
}
